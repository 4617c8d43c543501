// What the launching threads did lately.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../../base/limits.hpp"
#include "../totals/usage_totals.hpp"

BUSYTIME_BEGIN_DETAIL

class host_samples {
 public:
  /// How far the edge of a sample may be from the moment at which the thread's state changed.
  static constexpr nanoseconds resolution = millisecond;

  /// Ignores a record that is out of order or has no length.
  void add(const sample_record& record) {
    if (record.end <= record.start || record.end < last_end(record.subject)) return;
    if (record.subject >= threads_.size()) threads_.resize(record.subject + 1U);
    ring<state>& log = threads_[record.subject].recent;
    const double share = std::min(
        static_cast<double>(record.value) / static_cast<double>(record.end - record.start), 1.0);
    const state next{record.start, record.end, share, record.text, record.what};
    if (!log.empty() && continues(log.back(), next)) {
      log.back().end = next.end;
    } else {
      if (log.size() == limit::host_samples) condense(threads_[record.subject]);
      log.push(next);
    }
  }

  [[nodiscard]] nanoseconds last_end(std::uint32_t thread) const {
    if (thread >= threads_.size() || threads_[thread].recent.empty()) return -never;
    return threads_[thread].recent.back().end;
  }

  /// Sets `into` to what the thread did from `from` to `to`.
  void split(std::uint16_t thread, nanoseconds from, nanoseconds to, host_totals& into) const {
    into.time = static_cast<double>(to - from);
    into.alone = into.computing = into.waiting_for_cpu = 0;
    into.system_calls.clear();
    if (thread >= threads_.size()) return;
    const ring<state>& older = threads_[thread].older;
    for (sequence i = older.lower_bound(&state::start, from); i < older.end(); ++i) {
      const state& each = older[i];
      if (each.end > to) break;
      into.add(each.what, each.text, each.share * static_cast<double>(each.end - each.start));
    }
    const ring<state>& log = threads_[thread].recent;
    double sampled = into.sampled();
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

  struct thread_log {
    ring<state> recent;
    /// Stretches of which only the totals are kept, so that a gap of minutes can still be split.
    ring<state> older;
  };

  /// Moves the oldest of the recent states into one stretch of the older ones.
  static void condense(thread_log& log) {
    constexpr std::size_t states_per_stretch = limit::host_samples / 32;
    const nanoseconds start = log.recent.front().start;
    nanoseconds end = start;
    host_totals totals;
    for (std::size_t i = 0; i < states_per_stretch; ++i, log.recent.pop_front()) {
      const state& each = log.recent.front();
      totals.add(each.what, each.text, each.share * static_cast<double>(each.end - each.start));
      end = each.end;
    }
    const auto keep = [&](counter what, std::uint32_t text, double time) {
      const double share = time / static_cast<double>(end - start);
      if (time > 0) log.older.push_within(limit::host_samples, {start, end, share, text, what});
    };
    keep(counter::computing, 0, totals.computing);
    keep(counter::waiting_for_cpu, 0, totals.waiting_for_cpu);
    for (const host_totals::system_call& each : totals.system_calls) {
      keep(counter::system_call, each.text, each.time);
    }
  }

  static bool continues(const state& last, const state& next) {
    return last.end == next.start && last.share >= 1 && next.share >= 1 && last.what == next.what &&
           last.text == next.text;
  }

  vector<thread_log> threads_;
};

BUSYTIME_END_DETAIL
