// API calls whose records may still arrive: in each thread's order, and by correlation id.
#pragma once

#include <algorithm>
#include <memory>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../records/records.hpp"
#include "../history/collective_table.hpp"
#include "../history/operation.hpp"

BUSYTIME_BEGIN_DETAIL

struct launch_state {
  nanoseconds entered = 0, left = never;
  nanoseconds first_start = never;  ///< of a replay's nodes outside conditional bodies
  std::uint64_t stream = 0;
  std::uint32_t correlation = 0;
  std::uint32_t shadowed = none;  ///< an older launch with the same id, if ids have wrapped
  std::uint32_t scope_call = none, text = 0, graph_id = 0, pause_changes = 0;
  std::uint32_t records_at_risk = 0;  ///< that have come
  collective_table::launched collective;
  std::uint16_t thread = 0;
  std::uint8_t flags = 0, stream_flags = 0;
  bool has_records = false, lost_records = false;

  [[nodiscard]] bool in_pause() const { return pause_changes % 2 == 1; }
};

struct launch : launch_state {
  std::shared_ptr<graph> replayed;
  vector<std::uint32_t> scopes;  ///< serials of the captured scopes that have a scope call

  [[nodiscard]] bool is_awaited() const {
    return (flags & enter_note::submits) != 0 && !in_pause();
  }
  /// A replay may have more records to come.
  [[nodiscard]] bool has_arrived() const { return has_records && graph_id == 0; }

  /// A graph may have nothing to record, but one that has had records must have them again.
  [[nodiscard]] bool lacks_record() const {
    if ((flags & (enter_note::kernels | enter_note::bytes)) == 0 || in_pause()) return false;
    // A body may rightly not run, and a conditional node counts as a kernel node without a record.
    if (replayed && !replayed->has_inlined && records_at_risk < replayed->nodes_at_risk)
      return true;
    if (has_records) return false;
    return graph_id == 0 || (replayed && replayed->last_end != -never && !replayed->has_inlined);
  }

  /// CUPTI 12.4 records nothing of a WHILE graph. Silence is right only for a graph whose records
  /// have all come from conditional bodies: CUPTI reports those, so this time none of them ran.
  [[nodiscard]] bool lacks_body_records() const {
    if (has_records || flags == 0 || in_pause() || graph_id == 0) return false;
    if (!replayed) return true;  // it is from before tracing began
    return replayed->has_inlined && (!replayed->had_body_records || replayed->had_other_records);
  }
};

class launch_table {
 public:
  launch& operator[](std::uint32_t index) { return launches_[index]; }

  launch& enter(const note& event) {
    if (event.thread >= threads_.size()) threads_.resize(event.thread + 1U);
    end_api_call(event.thread, event.time);
    const std::uint32_t index = launches_.acquire();
    launch& added = launches_[index];
    static_cast<launch_state&>(added) = {};
    const enter_note call = event.enter();
    added.entered = event.time;
    added.correlation = call.correlation;
    added.shadowed = by_correlation_.set(call.correlation, index);
    added.text = call.text;
    added.graph_id = call.graph;
    added.thread = event.thread;
    added.flags = call.flags;
    threads_[event.thread].push(index);
    if (std::exchange(awaits_first_note_, false)) {
      const std::uint32_t first =
          std::exchange(callbacks_off_, false) ? last_noted_ : call.correlation;
      unnoted_.push_within(most_unnoted_ranges, {first - calls_under_way, call.correlation});
      doubtful_notes_ = threads_.size();
    } else if (doubtful_notes_ > 0) {
      --doubtful_notes_;
      unnoted_.back().to = std::max(unnoted_.back().to, call.correlation);
    }
    if (!callbacks_off_) last_noted_ = call.correlation;
    return added;
  }

  /// The API call that the thread is in, or `none`.
  [[nodiscard]] std::uint32_t current_api_call(std::uint16_t thread) const {
    if (thread >= threads_.size() || threads_[thread].empty()) return none;
    const std::uint32_t last = threads_[thread].back();
    return launches_[last].left == never ? last : none;
  }

  /// Ends and returns the API call that the thread is in, or `none`.
  std::uint32_t end_api_call(std::uint16_t thread, nanoseconds time, std::uint64_t stream = 0) {
    const std::uint32_t index = current_api_call(thread);
    if (index == none) return none;
    launch& ended = launches_[index];
    ended.left = time;
    ended.stream = stream;
    if ((ended.flags & enter_note::kernels) == 0) return index;
    if (std::exchange(kernel_stream_, stream) != stream) kernel_elsewhere_ = kernel_entered_;
    kernel_entered_ = std::max(kernel_entered_, ended.entered);
    return index;
  }

  /// Whether a kernel without a record yet was launched before `time`, and not into `stream`. A
  /// series asks this for each call, so the launches of one stream are not looked at.
  [[nodiscard]] bool awaits_kernel_outside(std::uint64_t stream, nanoseconds time) const {
    if (stream == kernel_stream_) time = std::min(time, kernel_elsewhere_ + 1);
    for (const ring<std::uint32_t>& queue : threads_) {
      for (sequence i = queue.first(); i < queue.end() && launches_[queue[i]].entered < time; ++i) {
        const launch& each = launches_[queue[i]];
        if ((each.flags & enter_note::kernels) != 0 && !each.has_arrived() && each.left != never &&
            each.stream != stream) {
          return true;
        }
      }
    }
    return false;
  }

  /// An API call that is in progress when the callbacks stop may never get its `leave` note.
  void on_callbacks_off(nanoseconds time) {
    for (std::size_t i = 0; i < threads_.size(); ++i)
      end_api_call(static_cast<std::uint16_t>(i), time);
    callbacks_off_ = true;
    awaits_first_note_ = false;
  }
  void on_restart() {
    unnoted_.clear();
    doubtful_notes_ = 0;
    last_noted_ = 0;
  }
  void on_callbacks_on() { awaits_first_note_ = true; }

  /// An API call that began while the callbacks were off has a record but no note.
  [[nodiscard]] bool began_untraced(std::uint32_t correlation) const {
    if (awaits_first_note_ || callbacks_off_) return true;
    for (sequence i = unnoted_.end(); i-- > unnoted_.first();) {
      if (correlation - unnoted_[i].from < unnoted_[i].to - unnoted_[i].from) return true;
    }
    return false;
  }

  /// The launch that a record belongs to, or `none`.
  [[nodiscard]] std::uint32_t find(const operation_record& record) const {
    std::uint32_t index = by_correlation_.get(record.correlation);
    while (index != none && launches_[index].shadowed != none &&
           launches_[index].entered - clock_slack > record.start) {
      index = launches_[index].shadowed;
    }
    return index;
  }

  /// Learns from a batch which launches may still get records.
  void update_delivery(const batch& input) {
    nanoseconds for_all = input.delivered;
    awaited_since_.assign(threads_.size(), never);
    for (const delayed_thread& hold : input.holds) {
      if (hold.thread == any_thread) for_all = std::min(for_all, hold.since);
      if (hold.thread < awaited_since_.size())
        awaited_since_[hold.thread] = std::min(awaited_since_[hold.thread], hold.since);
    }
    for (nanoseconds& since : awaited_since_) since = std::min(since, for_all);
    kept_since_ = awaited_since_;
  }

  [[nodiscard]] bool may_get_records(const launch& each) const {
    return each.left >= awaited_since_[each.thread];
  }

  /// Spares a launch, and its thread's later ones, from the next `settle`.
  void keep(std::uint32_t index) {
    const launch& wanted = launches_[index];
    kept_since_[wanted.thread] = std::min(kept_since_[wanted.thread], wanted.left);
  }

  /// Hands the launches that have all their records to `finish`, and frees them. Returns a time:
  /// every operation launched before it has arrived.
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
      const nanoseconds until = kept_since_[thread];
      for (; !queue.empty() && launches_[queue.front()].left < until; queue.pop_front()) {
        release(queue.front());
      }
      if (!queue.empty()) known = std::min(known, launches_[queue.front()].entered);
    }
    if (launches_.size() > release_at_) {
      for (ring<std::uint32_t>& queue : threads_) release_recorded(queue, release);
      release_at_ = launches_.size() + std::max(launches_.size() / 2, limit::unsettled_launches);
    }
    return known;
  }

  template <class Visit>
  void for_each_index(Visit visit) const {
    for (const ring<std::uint32_t>& queue : threads_) {
      for (sequence i = queue.first(); i < queue.end(); ++i) visit(queue[i], launches_[queue[i]]);
    }
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for_each_index([&](std::uint32_t /*index*/, const launch& each) { visit(each); });
  }

  void mark_all_lost() {
    for_each_index([this](std::uint32_t index, const launch& /*each*/) {
      launches_[index].lost_records = true;
    });
  }

 private:
  struct correlation_range {
    std::uint32_t from, to;  ///< they may wrap
  };

  static constexpr std::size_t most_unnoted_ranges = 64;
  static constexpr std::uint32_t calls_under_way = 256;

  /// A kernel that runs for days keeps its thread's later launches from settling for as long. To
  /// bound memory, those that have had records are taken to be done. The newest stay, as their
  /// records may be split between buffers.
  template <class Release>
  void release_recorded(ring<std::uint32_t>& queue, Release release) {
    std::size_t done = 0;
    for (sequence i = queue.first(); i < queue.end(); ++i) done += is_done(queue[i]) ? 1U : 0U;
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
    return each.left != never && (each.has_records || each.flags == 0);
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
  vector<ring<std::uint32_t>> threads_;
  index_map by_correlation_;
  /// Per thread: API calls that returned since then may get records, and must not be freed.
  vector<nanoseconds> awaited_since_, kept_since_;
  /// The stream of the latest kernel, and when the latest in any and in another was launched.
  std::uint64_t kernel_stream_ = 0;
  nanoseconds kernel_entered_ = -never, kernel_elsewhere_ = -never;
  std::size_t release_at_ = limit::unsettled_launches;
  ring<correlation_range> unnoted_;
  /// A thread may get its id before another's unnoted call, and be noted after it. Only an id from
  /// a thread's second note is surely later, and there is one among this many more notes.
  std::size_t doubtful_notes_ = 0;
  std::uint32_t last_noted_ = 0;
  bool awaits_first_note_ = true, callbacks_off_ = false;
};

BUSYTIME_END_DETAIL
