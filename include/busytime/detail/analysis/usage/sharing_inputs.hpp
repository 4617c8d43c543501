// What the sharing of samples only reads, and so need not copy when it runs ahead.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "../../base/strings.hpp"
#include "../totals/scope_call.hpp"
#include "host_samples.hpp"

BUSYTIME_BEGIN_DETAIL

/// How far a sampler has delivered, and what is wrong with it.
class sampler_progress {
 public:
  void on_record(const sampler_record& record) {
    if (record.subject == every_subject) {
      // A sampler that ends for all devices leaves the reasons for what each of them lacked.
      for (const auto& each : subjects_.entries()) subjects_[each.key].delivered = record.delivered;
    }
    (record.subject == every_subject ? all_ : subjects_[record.subject]) = record;
  }

  /// No more samples of `subject` will begin before this.
  [[nodiscard]] nanoseconds delivered(std::uint32_t subject) const {
    const sampler_record* own = subjects_.find(subject);
    return (own != nullptr ? *own : all_).delivered;
  }

  /// Each different trouble once.
  [[nodiscard]] std::string troubles() const {
    std::string all = all_.trouble;
    for (const auto& each : subjects_.entries()) {
      if (!contains(all, each.totals.trouble)) add_reason(all, each.totals.trouble);
    }
    return all;
  }

 private:
  sampler_record all_{sampler::counters, every_subject, -never};
  sparse_totals<sampler_record> subjects_;
};

struct sharing_inputs {
  /// A sampler that is this far behind is not waited for.
  static constexpr nanoseconds patience = 3 * second;

  const run_record& run;
  const catalog& names;
  const scope_call_pool& calls;
  host_samples threads{};
  std::array<sampler_progress, 3> progress{};

  [[nodiscard]] const sampler_progress& of(sampler kind) const {
    return progress[static_cast<std::size_t>(kind)];
  }

  [[nodiscard]] bool has_host_samples(std::uint16_t thread, nanoseconds time,
                                      nanoseconds now) const {
    return time <= std::max({threads.last_end(thread), of(sampler::host).delivered(thread),
                             now - patience});
  }
};

BUSYTIME_END_DETAIL
