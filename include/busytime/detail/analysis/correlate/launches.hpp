// API calls whose records may still come: in each thread's order, and by correlation id.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../records/records.hpp"
#include "graphs.hpp"

BUSYTIME_BEGIN_DETAIL

/// How far CUPTI's GPU times may be off the host's clock before they count as wrong.
inline constexpr nanoseconds clock_slack = 10000000;

struct launch_state {
  nanoseconds entered = 0, left = never;
  nanoseconds first_start = never;  ///< of a replay's nodes outside conditional bodies
  std::uint64_t stream = 0;
  std::uint32_t correlation = 0;
  std::uint32_t shadowed = none;  ///< an older launch with the same id, which has wrapped since
  std::uint32_t call = none, text = 0, graph_id = 0, window = 0;
  std::uint16_t thread = 0;
  std::uint8_t flags = 0, stream_flags = 0;
  bool answered = false, damaged = false;

  [[nodiscard]] bool in_pause() const { return window % 2 == 1; }
};

struct launch : launch_state {
  std::shared_ptr<graph> replayed;
  std::vector<std::uint32_t> scopes;  ///< serials of the captured scopes that have a call

  /// A graph may have nothing to record; one that has had records before is expected to again.
  [[nodiscard]] bool lacks_record() const {
    if (answered || (flags & flag::kernels) == 0 || in_pause()) return false;
    return graph_id == 0 || (replayed && replayed->last_end != -never && !replayed->has_inlined);
  }

  /// CUPTI 12.4 records nothing of a WHILE graph. Silence is right only for a graph whose records
  /// have all come from conditional bodies: CUPTI reports those, so this time none of them ran.
  [[nodiscard]] bool lacks_body_records() const {
    if (answered || flags == 0 || in_pause() || !replayed) return false;
    return replayed->has_inlined && (!replayed->had_body_records || replayed->had_other_records);
  }
};

class launch_table {
 public:
  launch& operator[](std::uint32_t index) { return launches_[index]; }

  launch& enter(const note& event) {
    if (event.thread >= threads_.size()) threads_.resize(event.thread + 1U);
    end_call(event.thread, event.time);
    const std::uint32_t index = launches_.acquire();
    launch& added = launches_[index];
    static_cast<launch_state&>(added) = {};
    added.entered = event.time;
    added.correlation = event.c;
    added.shadowed = by_correlation_.set(event.c, index);
    added.text = low_half(event.b);
    added.graph_id = low_half(event.a);
    added.thread = event.thread;
    added.flags = event.flags;
    threads_[event.thread].push(index);
    if (std::exchange(just_began_, false)) {
      const std::uint32_t first = std::exchange(deaf_, false) ? last_heard_ : event.c;
      unheard_.push_within(most_beginnings, {first - calls_under_way, event.c});
    }
    if (!deaf_) last_heard_ = event.c;
    return added;
  }

  /// The API call that the thread is in, or `none`.
  [[nodiscard]] std::uint32_t under_way(std::uint16_t thread) const {
    if (thread >= threads_.size() || threads_[thread].empty()) return none;
    const std::uint32_t last = threads_[thread].back();
    return launches_[last].left == never ? last : none;
  }

  /// Ends and returns the API call that the thread is in, or `none`.
  std::uint32_t end_call(std::uint16_t thread, nanoseconds time) {
    const std::uint32_t index = under_way(thread);
    if (index != none) launches_[index].left = time;
    return index;
  }

  /// A `leave` need not come for the calls that are under way when the notes of calls stop.
  void noting_ended(nanoseconds time) {
    for (std::size_t i = 0; i < threads_.size(); ++i) end_call(static_cast<std::uint16_t>(i), time);
    deaf_ = true;
    just_began_ = false;
  }
  void noting_began() { just_began_ = true; }

  /// A call that was made while calls were not noted, or under way when that began, has a record
  /// but no note.
  [[nodiscard]] bool began_untraced(std::uint32_t correlation) const {
    if (just_began_ || deaf_) return true;
    for (place i = unheard_.end(); i-- > unheard_.first();) {
      if (correlation - unheard_[i].from < unheard_[i].to - unheard_[i].from) return true;
    }
    return false;
  }

  /// The launch that a record answers, or `none`.
  [[nodiscard]] std::uint32_t find(const operation_record& record) const {
    std::uint32_t index = by_correlation_.get(record.correlation);
    while (index != none && launches_[index].shadowed != none &&
           launches_[index].entered - clock_slack > record.start) {
      index = launches_[index].shadowed;
    }
    return index;
  }

  /// Learns from a batch which launches may have records still to come.
  void take_holds(const batch& input) {
    nanoseconds for_all = input.delivered;
    held_.assign(threads_.size(), never);
    for (const hold_record& hold : input.holds) {
      if (hold.thread == any_thread) for_all = std::min(for_all, hold.since);
      if (hold.thread < held_.size()) held_[hold.thread] = std::min(held_[hold.thread], hold.since);
    }
    for (nanoseconds& since : held_) since = std::min(since, for_all);
    kept_ = held_;
  }

  [[nodiscard]] bool is_held(const launch& each) const { return each.left >= held_[each.thread]; }

  /// Spares a launch, and its thread's later ones, from the next `settle`.
  void keep(std::uint32_t index) {
    const launch& wanted = launches_[index];
    kept_[wanted.thread] = std::min(kept_[wanted.thread], wanted.left);
  }

  /// Hands the launches that have all their records to `finish`, and lets them go. Returns the time
  /// before which every operation that was launched has come.
  template <class Finish>
  nanoseconds settle(const batch& input, Finish finish) {
    const auto release = [&](std::uint32_t index) {
      finish(index);
      forget_correlation(index);
      launches_.release(index);
    };
    nanoseconds known = input.delivered;
    for (std::size_t thread = 0; thread < threads_.size(); ++thread) {
      ring<std::uint32_t>& queue = threads_[thread];
      const nanoseconds until = kept_[thread];
      for (; !queue.empty() && launches_[queue.front()].left < until; queue.pop_front()) {
        release(queue.front());
      }
      if (!queue.empty()) known = std::min(known, launches_[queue.front()].entered);
    }
    if (launches_.size() > thin_at_) {
      for (ring<std::uint32_t>& queue : threads_) thin(queue, release);
      thin_at_ = launches_.size() + std::max(launches_.size() / 2, limit::held_launches);
    }
    return known;
  }

  template <class Visit>
  void for_each_index(Visit visit) const {
    for (const ring<std::uint32_t>& queue : threads_) {
      for (place i = queue.first(); i < queue.end(); ++i) visit(queue[i], launches_[queue[i]]);
    }
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for_each_index([&](std::uint32_t /*index*/, const launch& each) { visit(each); });
  }

  void damage_all() {
    for_each_index(
        [this](std::uint32_t index, const launch& /*each*/) { launches_[index].damaged = true; });
  }

 private:
  struct correlations {
    std::uint32_t from, to;  ///< they may wrap
  };

  static constexpr std::size_t most_beginnings = 64;
  static constexpr std::uint32_t calls_under_way = 256;

  /// A kernel that runs for days holds its thread for as long. The launches behind it that have had
  /// records are taken to be done, but for the newest, whose records may be split between buffers.
  template <class Release>
  void thin(ring<std::uint32_t>& queue, Release release) {
    std::size_t done = 0;
    for (place i = queue.first(); i < queue.end(); ++i) done += is_done(queue[i]) ? 1U : 0U;
    for (std::size_t left = queue.size(); left > 0; --left) {
      const std::uint32_t index = queue.front();
      queue.pop_front();
      if (done > 1024 && is_done(index)) {
        --done;
        release(index);
      } else {
        queue.push(index);
      }
    }
  }

  [[nodiscard]] bool is_done(std::uint32_t index) const {
    const launch& each = launches_[index];
    return each.left != never && (each.answered || each.flags == 0);
  }

  void forget_correlation(std::uint32_t index) {
    const launch& done = launches_[index];
    std::uint32_t newer = by_correlation_.erase(done.correlation);
    const std::uint32_t head = newer == index ? done.shadowed : newer;
    if (head != none) by_correlation_.set(done.correlation, head);
    if (newer == index) return;
    while (launches_[newer].shadowed != index) newer = launches_[newer].shadowed;
    launches_[newer].shadowed = done.shadowed;
  }

  pool<launch> launches_;
  std::vector<ring<std::uint32_t>> threads_;
  index_map by_correlation_;
  std::vector<nanoseconds> held_, kept_;  ///< for each thread: calls left since then must stay
  std::size_t thin_at_ = limit::held_launches;
  ring<correlations> unheard_;
  std::uint32_t last_heard_ = 0;
  bool just_began_ = true, deaf_ = false;
};

BUSYTIME_END_DETAIL
