// What the tests that trace their own process share.
#pragma once

#include <cstdlib>
#include <sstream>
#include <thread>

#include <busytime/busytime.hpp>

#include "../rig/checks.hpp"
#include "../rig/cupti_release.hpp"
#include "../rig/kernels.hpp"

namespace gpu {

using namespace std::chrono_literals;

inline double us(busytime::duration time) { return micros{time}.count(); }

inline double us(const std::optional<busytime::duration>& time) {
  return time ? us(*time) : std::nan("");
}

/// An absent time gives -1.
inline long long ns(const std::optional<busytime::duration>& time) {
  return time ? std::llround(us(*time) * 1000) : -1;
}

inline std::string joined(const busytime::scope_path& path) {
  std::string text;
  for (const std::string& name : path) text += (text.empty() ? "" : "/") + name;
  return text;
}

/// A call or a row in a few lines, for INFO.
inline std::string describe(const busytime::figures& of) {
  std::ostringstream out;
  out << of.operations << " operations; us: busy " << us(of.busy) << " sum " << us(of.sum)
      << " span " << us(of.span) << " gaps " << us(of.gaps) << " delay " << us(of.delay)
      << " shared " << us(of.shared) << " elapsed " << us(of.elapsed) << " host " << us(of.host)
      << " loading " << us(of.loading) << "; " << of.reason;
  const auto split = [&](const char* what, const std::optional<busytime::causes>& by) {
    if (!by) return;
    out << '\n'
        << what << ": host " << us(by->host) << " dependency " << us(by->dependency)
        << " contention " << us(by->contention) << " launch " << us(by->launch) << " other "
        << us(by->other) << " other process " << us(by->other_process);
  };
  split("gaps", of.gap_causes);
  split("delay", of.delay_causes);
  for (const busytime::blocker& each : of.blockers) {
    out << "\nbehind " << joined(each.path) << ' ' << each.kernel << ' ' << us(each.time);
  }
  for (const busytime::host_stall& each : of.host_stalls) {
    out << "\nstalled in " << each.call << ' ' << us(each.time);
  }
  return out.str();
}

/// A copy of the row at `path`. A missing one fails the test, and reads as absent figures.
inline busytime::scope_row row(const busytime::report& report, const std::string& path) {
  if (const busytime::scope_row* found = report.find(path)) return *found;
  std::string rows;
  for (const busytime::scope_row& each : report.scopes) rows += " [" + joined(each.path) + "]";
  FAIL_CHECK("no row " << path << " among" << rows);
  return {};
}

/// The operations of a row that may be missing.
inline std::uint64_t operations(const busytime::report& report, const std::string& path) {
  const busytime::scope_row* found = report.find(path);
  return found != nullptr ? found->operations : 0;
}

/// `busytime::collect`, checking that nothing was lost.
inline busytime::report whole_report() {
  busytime::report report = busytime::collect();
  const busytime::losses& lost = report.lost;
  CAPTURE(report.reason, lost.dropped, lost.untimed, lost.pending, lost.late, lost.duplicated);
  const bool only_reads_long =
      uses_pinned_memory() && report.reason.rfind("with CUPTI 12.9", 0) == 0;
  CHECK((report.complete || only_reads_long));
  return report;
}

/// Checks that a row holds exactly these kernels, each of which has one block.
inline void check_row(const busytime::report& report, const std::string& path, std::uint64_t calls,
                      const truth& real) {
  const busytime::scope_row found = row(report, path);
  INFO(path << ": " << describe(found));
  CHECK(found.calls == calls);
  CHECK(found.operations == real.count());
  CHECK(us(found.busy) == near(real.busy(), real.count()));
}

inline void set_timeout(busytime::duration timeout) {
  busytime::options settings;
  settings.timeout = timeout;
  busytime::start(settings);
}

/// Gives each test a warm, idle GPU, an empty report and no stamps.
class traced {
 public:
  traced() {
    [[maybe_unused]] static const bool warm = warm_up();
    begin_anew();
  }

  /// Also for a test to call after its own warm-up.
  static void begin_anew() {
    cudaGetLastError();
    set_timeout(2s);  // less than a gate's limit, so that a wait that is stuck shows as such
    busytime::resume();
    take_truth();
    static_cast<void>(busytime::collect());
    busytime::reset();
  }

 private:
  static bool warm_up() {
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);  // a hardware queue for every stream
    set_timeout(2s);
    load_kernels();
    busytime::name_stream(stream(1), "side");
    BUSYTIME_SCOPE("warm-up", stream());
    for (std::size_t i = 0; i < stream_count; ++i) spin(stream(i), 10us);
    for (cudaStream_t each : {blocking_stream(), cudaStreamLegacy, cudaStreamPerThread}) {
      spin(each, 10us);
    }
    fill(stream(), 100ms);  // raises the clocks
    return true;
  }
};

}  // namespace gpu
