// The scope calls that are alive, and each thread's stack of open ones.
#pragma once

#include <memory>
#include <vector>

#include "../names/catalog.hpp"
#include "../totals/interval_totals.hpp"
#include "../totals/report_totals.hpp"
#include "../usage/paging_channel.hpp"
#include "scope_call.hpp"
#include "shared_scopes.hpp"

BUSYTIME_BEGIN_DETAIL

class scope_call_tree {
 public:
  scope_call_tree(catalog& names, const run_record& run) : names_{names} {
    overall.keeps_timeline = run.timeline;
  }

  /// The call that owns what a thread does now, or `none`.
  [[nodiscard]] std::uint32_t top(std::uint16_t thread) const {
    const std::uint32_t own = own_or_followed(thread);
    return own != none ? own : shared_.latest();
  }

  /// The same for an `enter` note, with a warning if the owner of its work is unclear.
  std::uint32_t owner_of_launch(const note& event) {
    const std::uint32_t own = own_or_followed(event.thread);
    if (shared_.latest() == none) return own;
    const std::uint32_t owner = own != none ? own : shared_.latest();
    if ((event.flags & flag::submits) != 0 && !paused()) {
      shared_.check_owner(owner, own != none, calls, names_);
    }
    return owner;
  }

  void open(const note& event) {
    const bool nested = (event.flags & flag::nested) != 0;
    const bool detached = (event.flags & flag::detached) != 0;
    const std::uint32_t parent =
        nested ? join(event.b, names_.sites[event.c].parent, event.time) : innermost(event.thread);
    const std::uint32_t index = begin(parent, names_.site_rows[event.c], event.time);
    if (nested) drop_source(parent);
    const bool caller_captures = nested && stack_of(owner_of(event.b)).captures > 0;
    thread_stack& stack = stack_of(event.thread);
    calls[index].thread = event.thread;
    calls[index].in_capture = stack.captures > 0 || caller_captures;
    calls[index].all_threads = detached || (event.flags & flag::all_threads) != 0;
    if (calls[index].all_threads) shared_.add({event.a, index, detached});
    if (!detached) stack.frames.push_back({event.a, 0, index, false, false});
  }

  void adopt(const note& event) {
    if ((event.flags & flag::follows) != 0) {
      stack_of(event.thread).follows = static_cast<std::uint16_t>(event.b);
      return;
    }
    const std::uint32_t index = join(event.b, event.c, event.time);
    if (index != none) {
      const bool first = adopted_calls_.set(event.b, index) == none;
      adoptions_.set(event.b, first ? 1 : adoptions_.get(event.b) + 1);
    }
    stack_of(event.thread).frames.push_back({event.a, event.b, index, true, false});
  }

  /// Returns the scope call that the note closed, or `none`. A scope that closes before those
  /// inside it stays on the stack until they close, because their work is its work too.
  std::uint32_t close(const note& event) {
    if ((event.flags & flag::detached) != 0) {
      close_detached(event);
      return none;
    }
    std::vector<frame>& frames = stack_of(owner_of(event.a)).frames;
    std::uint32_t index = none;
    for (std::size_t i = frames.size(); i-- > 0;) {
      if (frames[i].id != event.a || frames[i].closed) continue;
      index = end_frame(frames[i], event.time);
      break;
    }
    if (index != none) {
      calls[index].has_events = (event.flags & flag::has_events) != 0;
      calls[index].events_recorded = (event.flags & flag::events_recorded) != 0;
      calls[index].ticketed = (event.flags & flag::ticket) != 0;
    }
    pop_closed(frames);
    return index;
  }

  void end_thread(const note& event) {
    thread_stack& stack = stack_of(event.thread);
    for (frame& left : stack.frames) {
      if (left.closed || end_frame(left, event.time) == none) continue;
      names_.warnings.add("scope \"" + names_.name_of(calls[left.scope_call].row) +
                          "\" was still open when its thread ended");
    }
    pop_closed(stack.frames);
    stack.captures = 0;
    stack.follows = any_thread;
  }

  void declare(const note& event) {
    std::uint32_t index = event.a == 0 ? top(event.thread) : none;
    if (event.a != 0) {
      for (const frame& each : stack_of(owner_of(event.a)).frames) {
        if (each.id == event.a && !each.closed) index = each.scope_call;
      }
    }
    if (index == none) return names_.warnings.add("add_work was called with no scope open");
    const auto amount = static_cast<double>(event.b);
    add_declared(index, (event.flags & flag::flops) != 0 ? declared_work{0, amount}
                                                         : declared_work{amount, 0});
  }

  /// What a captured scope declares is done at each replay, and not by the calls around the
  /// capture.
  void add_declared(std::uint32_t index, const declared_work& work) {
    const bool captured = index != none && calls[index].in_capture;
    for (; index != none && calls[index].in_capture == captured; index = calls[index].parent) {
      calls[index].declared.add(work);
      if (calls[index].captured) calls[index].captured->declared.add(work);
    }
  }

  void set_capturing(const note& event) {
    thread_stack& stack = stack_of(event.thread);
    if (event.kind == note_kind::capture_end) {
      if (stack.captures > 0) --stack.captures;
    } else if (stack.captures++ == 0) {
      stack.capture_began = event.time;
    }
  }

  /// The thread's open scopes that were opened since its capture began, or since the graph was
  /// created if the thread is not capturing.
  std::shared_ptr<const captured_scope> captured_on(std::uint16_t thread, nanoseconds graph_began) {
    const bool follows = stack_of(thread).captures == 0 && stack_of(thread).follows != any_thread;
    const thread_stack& stack = stack_of(follows ? stack_of(thread).follows : thread);
    std::uint32_t index = top(thread);
    while (index != none && calls[index].depth > limit::depth) index = calls[index].parent;
    return captured(index,
                    stack.captures > 0 ? std::min(stack.capture_began, graph_began) : graph_began);
  }

  /// A new call, which has one source.
  std::uint32_t begin(std::uint32_t parent, std::uint32_t row, nanoseconds time) {
    const std::uint32_t index = calls.acquire();
    scope_call_state& added = calls[index];
    added = {};
    added.parent = parent;
    added.row = row;
    added.serial = ++serials_;
    added.opened = time;
    added.sources = added.refs = 1;
    added.pause_changes = pause_changes;
    added.lost_records = tracing_lost;
    if (parent != none) {
      added.depth = calls[parent].depth + 1;
      ++calls[parent].sources;
      ++calls[parent].refs;
    }
    return index;
  }

  void drop_source(std::uint32_t index) {
    while (index != none && --calls[index].sources == 0) {
      const std::uint32_t parent = calls[index].parent;
      drop_ref(index);
      index = parent;
    }
  }

  void drop_ref(std::uint32_t index) {
    while (index != none && --calls[index].refs == 0) {
      overall.add(calls[index], calls.totals(index), 0);
      if (paging != nullptr) paging->on_finished_call(calls[index]);
      if (!intervals.empty() && !calls[index].in_intervals) {
        intervals.add(calls, index, calls.whole_totals(index));
      }
      calls.drop_whole(index);
      const std::uint32_t parent = calls[index].parent;
      if (calls[index].ticketed) {
        calls.edit_totals(index).slices = std::vector<raw_slice>{};
      } else {
        recycle(index);
      }
      index = parent;
    }
  }

  void drop_ticket(std::uint32_t index) {
    calls[index].ticketed = false;
    if (calls[index].refs == 0) recycle(index);
  }

  /// Marks the calls that own the work launched in `index` at `time`.
  void mark_lost_records(std::uint32_t index, nanoseconds time) {
    for (; index != none; index = calls[index].parent) {
      if (time >= calls[index].since) calls[index].lost_records = true;
      if (whole_call* whole = calls.whole(index, time)) whole->lost_records = true;
    }
  }

  void mark_unrecorded(std::uint32_t index, nanoseconds time, const unrecorded_work& work) {
    for (; index != none; index = calls[index].parent) {
      calls.change_totals(index, time, [&](call_totals& totals) { totals.unrecorded.add(work); });
    }
  }

  /// Calls `add` with the `report_totals` and `period_totals` of each interval, and with those
  /// since the last reset if what it adds is `current`.
  template <class Add>
  void add_everywhere(period_totals& period, bool current, Add add) {
    if (current) add(overall, period);
    for (interval_totals& each : intervals) add(each.overall, each.period);
  }

  /// Sets `unobserved` and `partial` from the pauses that the call has seen so far.
  void classify_pauses(scope_call_state& seen) const {
    seen.partial = seen.pause_changes != pause_changes;
    seen.unobserved = !seen.partial && paused();
  }

  [[nodiscard]] bool paused() const { return pause_changes % 2 == 1; }

  void reset(nanoseconds time) {
    const bool keeps_timeline = overall.keeps_timeline;
    overall = {};
    overall.keeps_timeline = keeps_timeline;
    for (std::uint32_t index = 0; index < calls.extent(); ++index) calls[index].before_reset = true;
    // Work can still be launched in a closed call that is adopted, or that has an open one inside.
    for (const thread_stack& stack : threads_) {
      for (const frame& each : stack.frames) restart(each.scope_call, time);
    }
    for (const shared_scopes::entry& each : shared_.entries()) restart(each.scope_call, time);
    shared_.reset();
  }

  scope_call_pool calls;
  report_totals overall;
  paging_channel* paging = nullptr;  ///< is told of finished calls
  interval_set intervals;
  std::uint32_t pause_changes = 0;  ///< pauses and resumptions so far
  bool tracing_lost = false;

 private:
  struct frame {
    std::uint64_t id, adopted;
    std::uint32_t scope_call;
    bool adoption, closed;
  };
  struct thread_stack {
    std::vector<frame> frames;
    std::uint32_t captures = 0;
    nanoseconds capture_began = 0;
    std::uint16_t follows = any_thread;
  };

  static std::uint16_t owner_of(std::uint64_t id) {
    return static_cast<std::uint16_t>(id >> call_thread_shift);
  }

  thread_stack& stack_of(std::uint16_t thread) {
    if (thread >= threads_.size()) threads_.resize(thread + 1U);
    return threads_[thread];
  }

  [[nodiscard]] std::uint32_t innermost(std::uint16_t thread) const {
    return thread < threads_.size() && !threads_[thread].frames.empty()
               ? threads_[thread].frames.back().scope_call
               : none;
  }

  [[nodiscard]] std::uint32_t own_or_followed(std::uint16_t thread) const {
    const std::uint32_t own = innermost(thread);
    return own != none || thread >= threads_.size() ? own : innermost(threads_[thread].follows);
  }

  void close_detached(const note& event) {
    const shared_scopes::entry* found = shared_.find(event.a);
    if (found == nullptr || !found->detached) return;
    frame ended{event.a, 0, found->scope_call, false, false};
    drop_source(end_frame(ended, event.time));
  }

  std::uint32_t end_frame(frame& ended, nanoseconds time) {
    ended.closed = true;
    if (ended.scope_call == none) return none;
    scope_call& closing = calls[ended.scope_call];
    if (ended.adoption) {
      for (std::uint32_t i = ended.scope_call; i != none && calls[i].continuation;
           i = calls[i].parent) {
        calls[i].closed = time;
      }
      return none;
    }
    if (closing.all_threads) shared_.remove(ended.id);
    closing.closed = time;
    closing.lost_records |= tracing_lost;
    classify_pauses(closing);
    return ended.scope_call;
  }

  void restart(std::uint32_t index, nanoseconds time) {
    for (; index != none && calls[index].before_reset; index = calls[index].parent) {
      scope_call& each = calls[index];
      if (!intervals.empty() || each.whole != none) {
        whole_call& whole = calls.keep_whole(index);
        whole.partial |= each.closed == never && each.pause_changes != pause_changes;
        whole.lost_records |= each.lost_records;
      }
      calls.clear_totals(index);
      each.before_reset = false;
      each.since = time;
      each.first_launch = each.first_start = never;
      each.last_end = -never;
      each.pause_changes = pause_changes;
      each.lost_records = tracing_lost;
    }
  }

  void pop_closed(std::vector<frame>& frames) {
    for (; !frames.empty() && frames.back().closed; frames.pop_back()) {
      const frame& ended = frames.back();
      if (ended.adoption && ended.scope_call != none) end_adoption(ended.adopted);
      drop_source(ended.scope_call);
    }
  }

  /// Adds a source to the call `id`, whose site is `site`, or to a continuation of it.
  std::uint32_t join(std::uint64_t id, std::uint32_t site, nanoseconds time) {
    const shared_scopes::entry* shared = shared_.find(id);
    const std::uint32_t index = shared != nullptr ? shared->scope_call : adopted_calls_.get(id);
    if (index == none) return resume(id, site, time);
    ++calls[index].sources;
    return index;
  }

  /// Adds a source to the scope call at `site` that was open at the time of the call `id`. If that
  /// has ended, a continuation is made in its place.
  // NOLINTNEXTLINE(misc-no-recursion): bounded by limit::depth
  std::uint32_t resume(std::uint64_t id, std::uint32_t site, nanoseconds time) {
    if (site == root_site) return none;
    const std::uint32_t row = names_.site_rows[site];
    const std::uint32_t alive = find_open(id, row);
    if (alive != none) {
      ++calls[alive].sources;
      return alive;
    }
    const std::uint32_t parent = resume(id, names_.sites[site].parent, time);
    const std::uint32_t index = begin(parent, row, time);
    calls[index].continuation = true;
    drop_source(parent);
    return index;
  }

  void end_adoption(std::uint64_t id) {
    if (const std::uint32_t left = adoptions_.erase(id) - 1; left > 0) {
      adoptions_.set(id, left);
    } else {
      adopted_calls_.erase(id);
    }
  }

  std::uint32_t find_open(std::uint64_t id, std::uint32_t row) {
    const std::vector<frame>& frames = stack_of(owner_of(id)).frames;
    for (std::size_t i = frames.size(); i-- > 0;) {
      if (frames[i].id > id) continue;
      for (std::uint32_t index = frames[i].scope_call; index != none; index = calls[index].parent) {
        if (calls[index].row == row) return index;
      }
      break;
    }
    return none;
  }

  // NOLINTNEXTLINE(misc-no-recursion): bounded by limit::depth
  std::shared_ptr<const captured_scope> captured(std::uint32_t index, nanoseconds since) {
    if (index == none || calls[index].opened < since || calls[index].continuation) return nullptr;
    scope_call& open = calls[index];
    open.in_capture = true;
    if (!open.captured) {
      open.captured = std::make_shared<captured_scope>(captured_scope{
          captured(open.parent, since), open.row, ++captured_scopes_, open.declared});
    }
    return open.captured;
  }

  void recycle(std::uint32_t index) {
    calls.clear_totals(index);
    calls[index].captured = nullptr;
    calls.release(index);
  }

  catalog& names_;
  std::vector<thread_stack> threads_;
  shared_scopes shared_;
  index_map adopted_calls_, adoptions_;  ///< by call id: the call, and how many frames adopt it
  std::uint32_t captured_scopes_ = 0, serials_ = 0;
};

BUSYTIME_END_DETAIL
