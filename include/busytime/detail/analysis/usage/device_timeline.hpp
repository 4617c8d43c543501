// What one device ran, while that waits for one sampler's samples.
#pragma once

#include <algorithm>
#include <cmath>

#include "../../base/containers/vector.hpp"
#include "../history/operation.hpp"
#include "sample_splitter.hpp"

BUSYTIME_BEGIN_DETAIL

/// An operation, or a gap inside a scope call. It holds a reference to its call's stand-in.
struct activity {
  nanoseconds start, end, launched;
  std::uint32_t work, label, row, call;
  /// For a copy that needs no SMs, the DRAM's bytes per nanosecond: positive if it writes them.
  float dram_rate = 0;
  bool takes_part = true;
};

class device_timeline {
 public:
  /// In order of their start, unless a record came late.
  void add(const activity& next) { waiting_.push(next); }

  [[nodiscard]] std::size_t size() const { return waiting_.size(); }
  [[nodiscard]] const activity& operator[](std::size_t place) const {
    return waiting_[waiting_.first() + place];
  }

  /// Finds the parts of the next stretch of time, and takes the known bytes of copies out of it.
  /// Returns the time that the parts cover.
  double find_parts(device_sample& stretch, vector<sample_part>& parts) {
    const std::size_t continued = running_.size();
    for (; !waiting_.empty() && stretch.end > waiting_.front().start; waiting_.pop_front()) {
      running_.push_back(waiting_.front());
    }
    parts.clear();
    now_ = stretch.start;
    each_got_ = covered_ = 0;
    for (std::size_t i = 0; i < running_.size(); ++i) {
      const activity& each = running_[i];
      const nanoseconds from = std::max(each.start, stretch.start);
      const nanoseconds to = std::min(each.end, stretch.end);
      if (!each.takes_part) {
        double& bytes =
            stretch.values[slot_of(each.dram_rate > 0 ? counter::dram_write : counter::dram_read)];
        const auto length = static_cast<double>(std::max<nanoseconds>(to - from, 0));
        bytes = std::max(bytes - std::abs(double{each.dram_rate}) * length, 0.0);
        continue;
      }
      move_to(from, parts);
      const nanoseconds missed = i < continued ? 0 : std::min(each.end, now_) - each.start;
      const bool runs = to > now_;
      if (runs) ends_.push({to, size32(parts)});
      parts.push_back({each.work, each.label, each.row, each.call, each.launched,
                       runs ? -each_got_ : 0, static_cast<double>(missed)});
    }
    move_to(stretch.end, parts);
    return covered_;
  }

  /// Forgets what ended by `time`, and hands its call to `release`.
  template <class Release>
  void forget(nanoseconds time, Release release) {
    running_.erase_if([&](const activity& each) {
      if (each.end <= time) release(each.call);
      return each.end <= time;
    });
  }

 private:
  /// A part's time is what `each_got_` grew by while it ran.
  void move_to(nanoseconds time, vector<sample_part>& parts) {
    while (!ends_.empty() && now_ < time) {
      const nanoseconds next = std::min(ends_.top().end, time);
      covered_ += static_cast<double>(next - now_);
      each_got_ += static_cast<double>(next - now_) / static_cast<double>(ends_.size());
      now_ = next;
      while (!ends_.empty() && ends_.top().end <= now_) parts[ends_.pop().at].time += each_got_;
    }
    now_ = std::max(now_, time);
  }

  ring<activity> waiting_;
  vector<activity> running_;
  heap<ending, ends_sooner> ends_;
  nanoseconds now_ = 0;
  double each_got_ = 0, covered_ = 0;
};

BUSYTIME_END_DETAIL
