// Where the warm-up ends, and what the devices did after it.
#pragma once

#include <algorithm>

#include "../../../base/sorting.hpp"
#include "../device_totals.hpp"

BUSYTIME_BEGIN_DETAIL

/// How many of the first steps are slow, given each one's time. The later half says what is usual.
inline std::size_t count_slow_steps(const vector<nanoseconds>& times) {
  vector<nanoseconds> later(times.begin() + times.size() / 2, times.end());
  sort_by_key(later, [](nanoseconds time) { return time; });
  const nanoseconds high = later[(later.size() - 1) * 9 / 10];
  // The first two load modules and fill caches. It takes more to tell a later one from noise, and
  // a framework may compile or capture in it after some quick ones.
  const nanoseconds early = std::max(high / 2, millisecond / 2),
                    late = std::max(high, 5 * millisecond);
  constexpr std::size_t quick_in_a_row = 3;
  std::size_t count = 0;
  for (std::size_t i = 0; i < times.size() / 2 && i < count + quick_in_a_row; ++i) {
    if (times[i] > high + (i < 2 ? early : late)) count = i + 1;
  }
  return count;
}

/// The end of the warm-up is known only later. Until then this keeps copies of the devices' totals,
/// ever further apart, so that one lies soon after any operation.
class device_checkpoints {
 public:
  void offer(const coverage& so_far, const vector<device_totals>& devices) {
    if (so_far.operations >= due_operations_ || so_far.busy >= due_busy_) take(so_far, devices);
  }

  /// The totals at the first copy that has so many operations; empty if there is none.
  [[nodiscard]] vector<device_totals> after(std::uint64_t operations) const {
    for (const checkpoint& each : kept_) {
      if (each.operations >= operations) return each.devices;
    }
    return {};
  }

 private:
  struct checkpoint {
    std::uint64_t operations;
    vector<device_totals> devices;
  };

  [[gnu::cold]] void take(const coverage& so_far, const vector<device_totals>& devices) {
    constexpr std::size_t most = 512, most_entries = 32768;
    kept_.push_back({so_far.operations, devices});
    for (device_totals& device : kept_.back().devices) {
      entries_ += device.idle.size();
      device.communication = {};
    }
    const bool is_full = kept_.size() == most || entries_ >= most_entries;
    const std::uint64_t more = 1 + std::max(so_far.operations, entries_) / 16;
    due_operations_ = is_full ? UINT64_MAX : so_far.operations + more;
    // A few long kernels may follow many uploads.
    const bool has_room = 2 * entries_ < most_entries && !is_full;
    due_busy_ = has_room ? so_far.busy + std::max(so_far.busy / 8, millisecond) : never;
  }

  vector<checkpoint> kept_;
  std::uint64_t due_operations_ = 0, entries_ = 0;
  nanoseconds due_busy_ = 0;
};

/// Takes an earlier copy of a device's totals out of them. They can then only be read.
[[gnu::cold]] inline void leave_out_earlier(device_totals& totals, const device_totals& earlier) {
  totals.all.subtract(earlier.all);
  totals.kernels.subtract(earlier.kernels);
  totals.copies_alone.subtract(earlier.copies_alone);
  for (std::size_t i = 0; i < std::min(earlier.idle.size(), totals.idle.size()); ++i) {
    idle_entry& entry = totals.idle[i];
    const idle_entry& before = earlier.idle[i];
    entry.time -= before.time;
    entry.gaps -= std::min(before.gaps, entry.gaps);
    entry.brief -= before.brief;
    entry.brief_before_graphs -= before.brief_before_graphs;
    entry.brief_gaps -= before.brief_gaps;
    entry.drains -= before.drains;
    entry.input -= before.input;
    entry.lines.subtract(before.lines);
    entry.lost.subtract(before.lost);
  }
  totals.idle.erase_if([](const idle_entry& each) { return each.time <= 0; });
}

BUSYTIME_END_DETAIL
