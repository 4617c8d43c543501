// One device's samples from one sampler, while they wait for the operations that ran in them.
#pragma once

#include <algorithm>

#include "../../base/limits.hpp"
#include "../totals/usage_totals.hpp"

BUSYTIME_BEGIN_DETAIL

constexpr bool is_level(counter what) {
  return (what >= counter::sm_active && what <= counter::dram) || what == counter::clock ||
         what == counter::full_clock;
}

/// The records of one sample.
struct device_sample {
  nanoseconds start = 0, end = 0;
  amounts values{};
  std::uint32_t text = none;
  std::uint8_t slots = 0;  ///< a bit for each that has a value; 0 for time without a sample

  [[nodiscard]] double length() const { return static_cast<double>(end - start); }
  [[nodiscard]] bool has(std::size_t slot) const { return (unsigned{slots} >> slot & 1U) != 0; }
  [[nodiscard]] bool has(counter what) const { return has(slot_of(what)); }
  [[nodiscard]] double operator[](counter what) const { return values[slot_of(what)]; }

  /// Leaves out what lies before `time`, which must be before its end.
  void cut(nanoseconds time) {
    if (time <= start) return;
    const double kept = static_cast<double>(end - time) / length();
    for (double& value : values) value *= kept;
    start = time;
  }
};

class waiting_samples {
 public:
  /// Ignores a record that is out of order or has no length.
  void add(const sample_record& record) {
    if (record.end <= record.start) return;
    const bool same = !samples_.empty() && samples_.back().start == record.start &&
                      samples_.back().end == record.end;
    if (!same) {
      if (record.end <= last_end_) return;
      if (samples_.size() >= limit::waiting_samples) coarsen();
      samples_.push({record.start, last_end_ = record.end});
      length_ = record.end - record.start;
    }
    device_sample& into = samples_.back();
    const std::size_t slot = slot_of(record.what);
    into.values[slot] =
        static_cast<double>(record.value) * (is_level(record.what) ? into.length() : 1);
    into.slots = static_cast<std::uint8_t>(into.slots | 1U << slot);
    if (record.what == counter::throttled && record.value > 0) into.text = record.text;
  }

  /// The next stretch of time, if it ends by `until`: a sample, or a hole between samples. No more
  /// samples will begin before `delivered`.
  bool next(nanoseconds until, nanoseconds delivered, device_sample& stretch) {
    while (!samples_.empty() && samples_.front().end <= done_) samples_.pop_front();
    if (!samples_.empty() && samples_.front().start <= done_) {
      if (samples_.front().end > until) return false;
      stretch = samples_.front();
      stretch.cut(done_);
    } else {
      const nanoseconds end =
          std::min(until, samples_.empty() ? delivered : samples_.front().start);
      if (end <= done_) return false;
      stretch = {done_, end};
    }
    done_ = stretch.end;
    return true;
  }

  /// Forgets the samples that begin at `time` or later.
  void drop_from(nanoseconds time) {
    while (!samples_.empty() && samples_.back().start >= time) samples_.pop_back();
  }

  [[nodiscard]] nanoseconds last_end() const { return last_end_; }
  /// Of the latest sample; 0 before the first.
  [[nodiscard]] nanoseconds sample_length() const { return length_; }

 private:
  /// Samples pile up behind a kernel that runs for long, and to it their number makes no
  /// difference. So neighbours are joined, which keeps their amounts.
  void coarsen() {
    for (std::size_t left = samples_.size(); left > 0; --left) {
      device_sample joined = samples_.front();
      samples_.pop_front();
      if (left > 1 && samples_.front().start == joined.end &&
          samples_.front().slots == joined.slots) {
        const device_sample& later = samples_.front();
        for (std::size_t i = 0; i < joined.values.size(); ++i) joined.values[i] += later.values[i];
        joined.end = later.end;
        if (later.text != none) joined.text = later.text;
        samples_.pop_front();
        --left;
      }
      samples_.push(joined);
    }
    while (samples_.size() > limit::waiting_samples * 3 / 4) samples_.pop_front();
  }

  ring<device_sample> samples_;
  nanoseconds done_ = -never, last_end_ = -never, length_ = 0;
};

BUSYTIME_END_DETAIL
