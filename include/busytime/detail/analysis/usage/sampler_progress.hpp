// How far each sampler has delivered, and what is wrong with it.
#pragma once

#include <string>

#include "../../base/strings.hpp"
#include "../totals/usage_totals.hpp"

BUSYTIME_BEGIN_DETAIL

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
  [[nodiscard]] nanoseconds delivered(std::uint32_t subject) const { return of(subject).delivered; }

  /// Each different trouble once.
  [[nodiscard]] std::string troubles() const {
    std::string all = all_.trouble;
    for (const auto& each : subjects_.entries()) {
      if (!contains(all, each.totals.trouble)) add_reason(all, each.totals.trouble);
    }
    return all;
  }

 private:
  [[nodiscard]] const sampler_record& of(std::uint32_t subject) const {
    const sampler_record* own = subjects_.find(subject);
    return own != nullptr ? *own : all_;
  }

  sampler_record all_{sampler::counters, every_subject, -never};
  sparse_totals<sampler_record> subjects_;
};

BUSYTIME_END_DETAIL
