// Brings the host's times to the rate of CUPTI's clock, where the two drift apart.
#pragma once

#include <algorithm>

#include "../base/containers.hpp"
#include "../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

class drift_correction {
 public:
  /// Corrects a batch. `drift` is the latest measurement, which counts for the batch's `now`.
  void apply(batch& input, nanoseconds drift) {
    extend(input.now, drift);
    if (!drifts_) return;
    for (note& each : input.notes) {
      each.time = corrected(each.time);
      if (each.kind != note_kind::blocked) continue;
      blocked_note call = each.blocked();
      call.began = corrected(call.began);
      each = {each.time, each.thread, call};
    }
    for (sample_record& each : input.samples) {
      if (sampler_of(each.what) == sampler::unified_memory) continue;  // CUPTI has timed it
      each.start = corrected(each.start);
      each.end = corrected(each.end);
    }
    for (sampler_record& each : input.samplers) {
      if (each.delivered != never) each.delivered = corrected(each.delivered);
    }
    // Holding back too much is safe, and too little is not.
    for (delayed_thread& hold : input.holds) {
      hold.since = hold.since < points_.front().time ? -never : corrected(hold.since);
    }
    if (input.delivered != 0) input.delivered = corrected(input.delivered);
    input.now = corrected(input.now);
  }

  /// Keeps the order of times.
  [[nodiscard]] nanoseconds corrected(nanoseconds time) const {
    if (!drifts_) return time;
    const auto next = points_.lower_bound(&point::time, time);
    if (next == points_.end()) return time + points_.back().drift;
    if (next == points_.first()) return time + points_.front().drift;
    const point &from = points_[next - 1], &to = points_[next];
    const double part =
        static_cast<double>(time - from.time) / static_cast<double>(to.time - from.time);
    return time + from.drift +
           static_cast<nanoseconds>(part * static_cast<double>(to.drift - from.drift));
  }

 private:
  struct point {
    nanoseconds time, drift;
  };

  void extend(nanoseconds time, nanoseconds drift) {
    constexpr std::size_t most_points = 16384;
    if (points_.empty()) points_.push({0, 0});
    const point last = points_.back();
    if (time <= last.time) return;
    drift = std::max(drift, last.drift - (time - last.time) / 2);
    drifts_ |= drift != 0;
    if (drift == last.drift && points_.size() > 1 && points_[points_.end() - 2].drift == drift) {
      points_.pop_back();
    }
    points_.push_within(most_points, {time, drift});
  }

  ring<point> points_;
  bool drifts_ = false;
};

BUSYTIME_END_DETAIL
