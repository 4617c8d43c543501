// Reports built by hand. Their figures are made up.
#pragma once

#include <busytime/report/report.hpp>
#include <cstdint>
#include <string>
#include <vector>

namespace samples {

inline busytime::duration ms(double time) { return busytime::duration{time}; }

/// A row whose operations ran back to back on one stream, with times in milliseconds.
busytime::scope_row row(busytime::scope_path path, std::uint64_t calls, std::uint64_t operations,
                        double busy);

/// Adds to a row's gaps, and so to its span.
void add_gaps(busytime::scope_row& to, busytime::duration busytime::causes::*cause, double time);

void add_delay(busytime::scope_row& to, busytime::duration busytime::causes::*cause, double time);

/// Adds a blocker on stream 21, named "background", and the waiting that it caused. Without an
/// ordering it is contention.
void add_blocker(busytime::scope_row& to, busytime::scope_path path, busytime::ordering via,
                 double in_gaps, double in_delay);

busytime::kernel_row kernel(std::string name, std::uint64_t calls, double sum,
                            std::uint32_t blocks = 1056);

busytime::copy_row copy(std::string kind, std::string memory, std::uint64_t calls,
                        std::uint64_t bytes, double sum, double host);

/// A complete report of one device with 132 SMs, which was busy for the outermost rows' time.
busytime::report program(std::vector<busytime::scope_row> rows, double wall);

/// One scope and one kernel.
busytime::report small();

/// Something in every field.
busytime::report full();

/// The kernel "quick" has two configurations, of which tracing slowed the second. The kernel
/// "confined" ran in a green context of 16 SMs.
busytime::report special_launches();

/// `full`, with every source on. The counters and energy of "step/sort" are
/// estimates, and "step/upload" has none. Its free text holds markup and control characters.
busytime::report with_usage();

/// No CUPTI: event and host times only.
busytime::report events_only();

const std::vector<std::string>& hostile_names();

/// A top-level scope for each hostile name, which is also in every other field that holds text.
busytime::report hostile();

/// A device that ran kernels for `kernels` ms, and otherwise idled for the given reasons.
busytime::device_account account(double kernels, std::vector<busytime::idle_time> idle_by);

// The shapes that frameworks give, and worse, are in large_samples.cpp.

/// 1,000 numbered steps with 15 numbered operators each, as PyTorch's emit_nvtx and JAX name them.
busytime::report numbered();

/// Everything at its limit: 16,000 scopes that cannot be folded, 64 levels, 1,000 streams, 8 GPUs,
/// 32 long warnings, 3,000 kernels and a full timeline.
busytime::report huge();

}  // namespace samples
