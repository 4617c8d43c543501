// Samples and the progress of their samplers, on their way to the analysis.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "../../base/containers/vector.hpp"
#include "../../base/mutex.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

/// Safe on any thread. All times are those of `now()`.
class sample_queue {
 public:
  /// Takes the records of one sampler, and leaves `samples` empty. A device's are of one device.
  void add(vector<sample_record>& samples) {
    // Only if the analysis has stalled. The time of what is dropped stays unmeasured.
    constexpr std::size_t most_waiting = std::size_t{1} << 18U;
    if (samples.empty()) return;
    const lock held{mutex_};
    if (samples_.size() < most_waiting) {
      samples_.append(samples);
    }
    const sample_record& last = samples.back();
    if (const sampler kind = sampler_of(last.what); kind != sampler::host) {
      advance(kind, last.subject, last.end);
    }
    samples.clear();
  }

  /// No later sample will begin before `time`. A `remark` on what is amiss stays until the next.
  void deliver(sampler kind, std::uint32_t subject, nanoseconds time, std::string remark = {}) {
    const lock held{mutex_};
    progress& state = advance(kind, subject, time);
    if (!remark.empty()) state.record.trouble = std::move(remark);
    state.is_news = true;
  }

  void give_up(sampler kind, std::uint32_t subject, std::string why) {
    deliver(kind, subject, never, std::move(why));
  }

  /// Whether every sampler that is still going has passed `time`, or `only` that one.
  [[nodiscard]] bool has_passed(nanoseconds time, std::optional<sampler> only = {}) const {
    const lock held{mutex_};
    return std::all_of(progress_.begin(), progress_.end(), [&](const progress& each) {
      return each.record.delivered >= time || (only && *only != each.record.kind);
    });
  }

  void move_into(batch& target) {
    const lock held{mutex_};
    target.samples.append(samples_);
    samples_.clear();
    for (progress& each : progress_) {
      if (std::exchange(each.is_news, false)) target.samplers.push_back(each.record);
    }
  }

 private:
  struct progress {
    sampler_record record;
    bool is_news = false;
  };

  progress& advance(sampler kind, std::uint32_t subject, nanoseconds time) {
    progress* found = nullptr;
    for (progress& each : progress_) {
      if (each.record.kind != kind) continue;
      if (each.record.subject == subject) found = &each;
      if (each.record.subject != subject && subject != every_subject) continue;
      each.record.delivered = std::max(each.record.delivered, time);
    }
    return found != nullptr ? *found : progress_.emplace_back(progress{{kind, subject, time}});
  }

  mutable mutex mutex_{lock_rank::leaf};
  vector<sample_record> samples_;
  vector<progress> progress_;
};

BUSYTIME_END_DETAIL
