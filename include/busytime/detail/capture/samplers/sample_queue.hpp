// Samples and the progress of their sources, on their way to the analysis.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "../../base/mutex.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

/// Safe on any thread. All times are those of `now()`.
class sample_queue {
 public:
  /// Takes the records, and leaves `samples` empty.
  void add(std::vector<sample_record>& samples) {
    // Only if the analysis has stalled. The time of what is dropped stays unmeasured.
    constexpr std::size_t most_waiting = std::size_t{1} << 18U;
    const lock held{mutex_};
    if (samples_.size() < most_waiting) {
      samples_.insert(samples_.end(), samples.begin(), samples.end());
    }
    samples.clear();
  }

  /// No later sample will begin before `time`. `remark` tells what is amiss, if anything.
  void deliver(sampler source, std::uint32_t subject, nanoseconds time, std::string remark = {}) {
    const lock held{mutex_};
    for (sampler_record& waiting : progress_) {
      if (waiting.source != source || waiting.subject != subject) continue;
      waiting.delivered = time;
      if (!remark.empty()) waiting.trouble = std::move(remark);
      return;
    }
    progress_.push_back({source, subject, time, std::move(remark)});
  }

  void give_up(sampler source, std::uint32_t subject, std::string why) {
    deliver(source, subject, never, std::move(why));
  }

  void move_into(batch& target) {
    const lock held{mutex_};
    target.samples.swap(samples_);
    target.samplers.swap(progress_);
  }

 private:
  mutex mutex_{lock_rank::leaf};
  std::vector<sample_record> samples_;
  std::vector<sampler_record> progress_;
};

BUSYTIME_END_DETAIL
