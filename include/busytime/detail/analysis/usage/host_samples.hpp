// What the launching threads did lately.
#pragma once

#include <algorithm>
#include <vector>

#include "../../base/limits.hpp"
#include "usage_totals.hpp"

BUSYTIME_BEGIN_DETAIL

class host_samples {
 public:
  /// How far the edge of a sample may be from the moment at which the thread's state changed.
  static constexpr nanoseconds resolution = millisecond;

  /// Returns false for a record that is out of order or has no length.
  bool add(const sample_record& record) {
    if (record.end <= record.start || record.end < last_end(record.subject)) return false;
    if (record.subject >= threads_.size()) threads_.resize(record.subject + 1U);
    ring<state>& log = threads_[record.subject];
    const double share = std::min(
        static_cast<double>(record.value) / static_cast<double>(record.end - record.start), 1.0);
    const state next{record.start, record.end, share, record.text, record.what};
    if (!log.empty() && continues(log.back(), next)) {
      log.back().end = next.end;
    } else {
      log.push_within(limit::host_samples, next);
    }
    return true;
  }

  [[nodiscard]] nanoseconds last_end(std::uint32_t thread) const {
    return thread < threads_.size() && !threads_[thread].empty() ? threads_[thread].back().end
                                                                 : -never;
  }

  /// Sets `into` to what the thread did from `from` to `to`.
  void split(std::uint16_t thread, nanoseconds from, nanoseconds to, host_totals& into) const {
    into.time = static_cast<double>(to - from);
    into.alone = into.computing = into.waiting_for_cpu = 0;
    into.system_calls.clear();
    if (thread >= threads_.size()) return;
    const ring<state>& log = threads_[thread];
    double sampled = 0;
    for (sequence i = log.lower_bound(&state::end, from + 1); i < log.end(); ++i) {
      const state& each = log[i];
      if (each.start >= to) break;
      const auto overlap = static_cast<double>(std::min(each.end, to) - std::max(each.start, from));
      const double length = std::min(overlap * each.share, into.time - sampled);
      if (length <= 0) continue;
      into.add(each.what, each.text, length);
      sampled += length;
    }
    into.alone = std::max(sampled - static_cast<double>(resolution), 0.0);
  }

 private:
  struct state {
    nanoseconds start, end;
    double share;  ///< of that time
    std::uint32_t text;
    counter what;
  };

  static bool continues(const state& last, const state& next) {
    return last.end == next.start && last.share >= 1 && next.share >= 1 && last.what == next.what &&
           last.text == next.text;
  }

  std::vector<ring<state>> threads_;
};

BUSYTIME_END_DETAIL
