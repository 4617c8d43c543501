// Turns what the threads did into steps: their own code, their CUDA calls and their waits.
#pragma once

#include <algorithm>

#include "tracing_cost.hpp"

BUSYTIME_BEGIN_DETAIL

/// A CUDA call of a thread.
struct host_call {
  enum class type : std::uint8_t {
    other,
    launch,
    host_function,
    wait,
    allocation,
    freeing,
    loading
  };

  nanoseconds from, to;
  nanoseconds cost;   ///< the part of it that was busytime's own
  std::uint32_t row;  ///< of the work that it launches, or the root
  std::uint32_t era;  ///< counts the breaks in the stretch
  std::uint16_t thread;
  type what;
  remedies copy = 0;  ///< what is meant for the copy that it makes or waits for
  bool uploads = false;
  bool after_sleep = false;  ///< the thread has slept since it last waited
};

/// Gets calls, scope changes and the ends of operations in order of time; waits as they return.
class host_steps {
 public:
  host_steps(step_list& into, const tracing_cost& cost, nanoseconds longest_brief)
      : into_{into}, cost_{cost}, longest_brief_{longest_brief} {}

  void on_scope(std::uint16_t thread, nanoseconds time, std::uint32_t row) {
    state_of(thread).changes.push_back({time, row});
  }

  void on_end(const run_stretch::item& op, std::uint32_t step) {
    --in_flight;
    nanoseconds& own = state_of(op.thread).work_end;
    own = std::max(own, op.end);
    if (op.end >= work_.time) work_ = {op.end, step};
  }

  /// Returns the call's last step.
  BUSYTIME_COLD std::uint32_t on_call(const host_call& call) {
    thread_steps& me = state_of(call.thread);
    add_code_before(call, me);
    const nanoseconds length = call.to - call.from - call.cost;
    switch (call.what) {
      case host_call::type::other: add_work(me, length, me.row); break;
      case host_call::type::loading: add(me, {length, me.row}); break;
      case host_call::type::allocation: add(me, {length, me.row, remedy::no_allocation}); break;
      case host_call::type::host_function:
      case host_call::type::launch: add_launch(call, length, me); break;
      default: add_wait(call, me);
    }
    me.after_host_function = call.what == host_call::type::host_function;
    me.last.time = std::max(me.last.time, call.to);
    third_latest_ = std::max(third_latest_, me.second_latest);
    me.second_latest = std::exchange(me.latest, call.to);
    if (call.to >= latest_.time) latest_ = me.last;
    return me.last.step;
  }

  std::int64_t in_flight = 0;  ///< operations that have been launched and have not ended
  nanoseconds input = 0;       ///< the program waited for it, which takes no time in a replay

 private:
  static constexpr nanoseconds long_gap = 200 * microsecond;

  struct moment {
    nanoseconds time = -never;
    std::uint32_t step = none;  ///< that ends at it
  };
  struct thread_steps {
    moment last;
    nanoseconds work_end = -never;
    nanoseconds latest = -never, second_latest = -never;  ///< the ends of its calls
    std::uint32_t row = catalog::root, era = none;
    vector<host_log::scope_change> changes;        ///< since its last call
    vector<std::uint32_t> own_work;                ///< its steps since it last launched or waited
    nanoseconds in_changes = 0;                    ///< what its scopes have cost in those
    remedies uploaded = 0;                         ///< what is meant for its last launch
    bool has_waited = false, has_flushed = false;  ///< since its last launch
    bool after_host_function = false;              ///< that was its last call
  };

  thread_steps& state_of(std::uint16_t thread) {
    if (thread >= threads_.size()) threads_.resize(thread + 1U);
    return threads_[thread];
  }

  void add(thread_steps& me, const model_step& step) {
    into_.link({me.last.step});
    me.last.step = into_.add(step);
  }

  void add_work(thread_steps& me, nanoseconds length, std::uint32_t row) {
    if (length <= 0) return;
    add(me, {length, row});
    me.own_work.push_back(me.last.step);
  }

  void wait_for_all(thread_steps& me) { add(me, {0, me.row, 0, 0, model_step::all_queues}); }

  /// Threads wait for one another, and some for the GPU, without a CUDA call. Such a wait shows as
  /// a gap that ends soon after what it was for: the GPU's last work, or several calls of another
  /// thread, between which a pool's threads may have made theirs. Returns when the thread's own
  /// work began.
  nanoseconds follow_unseen_waits(const host_call& call, thread_steps& me) {
    const bool is_new = std::exchange(me.era, call.era) != call.era;
    if (is_new && std::exchange(era_, call.era) != call.era) {
      wait_for_all(me);
      return call.from;
    }
    nanoseconds from = me.last.time;
    const bool handed_over = third_latest_ > from && latest_.time <= call.from &&
                             2 * (call.from - latest_.time) < call.from - from;
    if (is_new || handed_over) {
      into_.link({latest_.step});
      add(me, {0, me.row});
      from = std::min(latest_.time, call.from);
    }
    const nanoseconds gap = call.from - from, since = call.from - work_.time;
    if (in_flight > 0 || work_.step == none || gap < long_gap || since < 0 ||
        since > std::min(gap / 8, 500 * microsecond)) {
      return from;
    }
    wait_for_all(me);
    return work_.time;
  }

  void add_code_before(const host_call& call, thread_steps& me) {
    nanoseconds from = follow_unseen_waits(call, me);
    // A thread that has no scopes of its own can work for another thread's.
    if (me.changes.empty() && me.row == catalog::root)
      add_code(call, me, from, call.from, call.row);
    for (const host_log::scope_change& next : me.changes) {
      add_code(call, me, from, std::min(next.time, call.from), me.row);
      me.in_changes += cost_.of_change(me.row, next.row);
      me.row = next.row;
    }
    me.changes.clear();
    add_code(call, me, from, call.from, me.row);
  }

  void add_code(const host_call& call, thread_steps& me, nanoseconds& from, nanoseconds to,
                std::uint32_t row) {
    if (call.after_sleep && row == catalog::root && to - from >= long_gap && in_flight <= 0) {
      input_to_ = to;
      input_from_ = std::min(std::max(from, work_.time), to);
      input += input_to_ - input_from_;
      wait_for_all(me);
    } else {
      // A pool's thread may only have slept while this one worked.
      if (from <= input_from_ && input_to_ <= to)
        input -= input_to_ - std::exchange(input_from_, input_to_);
      add_work(me, to - from, row);
    }
    from = std::max(from, to);
  }

  /// Short work between launches is the pace of launching. A graph or a fused kernel would still
  /// need the first launch after a wait.
  void end_own_work(const host_call& call, thread_steps& me) {
    nanoseconds length = 0;
    for (const std::uint32_t step : me.own_work) length += into_.steps[step].length;
    const bool may_have_slept = me.after_host_function && in_flight <= 0 && work_.step != none;
    const nanoseconds cost = cost_.of_code(length, std::exchange(me.in_changes, 0),
                                           may_have_slept ? call.from - work_.time : 0);
    for (const std::uint32_t index : me.own_work) {
      model_step& step = into_.steps[index];
      step.removed_by = length > longest_brief_ ? remedy::no_host_work
                        : me.has_waited         ? 0
                                                : remedy::fewer_launches;
      const auto share = static_cast<double>(step.length) / static_cast<double>(length);
      step.length -= static_cast<nanoseconds>(share * static_cast<double>(cost));
    }
    me.own_work.clear();
  }

  void add_launch(const host_call& call, nanoseconds length, thread_steps& me) {
    end_own_work(call, me);
    const bool is_first = std::exchange(me.has_waited, false);
    // After busytime's flush, a launch takes a new buffer.
    if (std::exchange(me.has_flushed, false)) length = std::min(length, 5 * microsecond);
    model_step step{length, me.row != catalog::root ? me.row : call.row};
    step.removed_by = call.copy == remedy::pinned ? call.copy
                      : is_first                  ? 0
                                                  : remedy::fewer_launches;
    if (call.copy == remedy::pinned) step.least = std::min(length, 3 * microsecond);
    add(me, step);
    me.uploaded = call.uploads ? call.copy : 0;
  }

  /// The records do not say what a wait was for. So it is taken to be for all that the thread had
  /// launched and that had ended by then, or else for the work that ended last.
  void add_wait(const host_call& call, thread_steps& me) {
    end_own_work(call, me);
    me.has_waited = true;
    me.has_flushed |= call.cost > idle_explainer::wake_up;
    // A wait right after an upload belongs to it. A download's data is needed, pinned or not.
    remedies freed = me.uploaded | (call.copy == remedy::pinned ? 0 : call.copy | remedy::no_waits);
    remedies rest = call.copy != 0 ? call.copy : remedy::no_release;
    if (call.what == host_call::type::freeing) freed = rest = remedy::no_allocation;
    nanoseconds ready = std::max(call.from + call.cost, me.work_end);
    if (work_.time > ready + idle_explainer::wake_up && call.to - ready > idle_explainer::wake_up) {
      into_.link({work_.step, freed});
      ready = work_.time;
    }
    const nanoseconds tail = std::max<nanoseconds>(call.to - ready, 0);
    const nanoseconds waking = std::min(tail, idle_explainer::wake_up);
    const auto removed = static_cast<remedies>(freed | call.copy);
    add(me, {waking, me.row, removed, freed, model_step::first_queue + call.thread});
    if (tail > waking) add(me, {tail - waking, me.row, rest});
  }

  step_list& into_;
  const tracing_cost& cost_;
  nanoseconds longest_brief_;
  vector<thread_steps> threads_;
  moment work_;                        ///< the latest end of an operation
  moment latest_;                      ///< the latest end of a call
  nanoseconds third_latest_ = -never;  ///< some thread has ended three calls since just before it
  nanoseconds input_from_ = 0, input_to_ = 0;  ///< the latest wait for input
  std::uint32_t era_ = none;
};

BUSYTIME_END_DETAIL
