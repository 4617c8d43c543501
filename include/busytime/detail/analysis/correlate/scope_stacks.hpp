// Each thread's stack of open scope calls, which decides who owns the thread's work.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../names/catalog.hpp"
#include "adopted_calls.hpp"
#include "graph_captures.hpp"
#include "movable_calls.hpp"
#include "scope_call_tree.hpp"
#include "shared_scopes.hpp"

BUSYTIME_BEGIN_DETAIL

class scope_stacks {
 public:
  scope_stacks(catalog& names, scope_call_tree& tree)
      : captures{names}, names_{names}, tree_{tree} {}

  /// The call that owns what a thread does now, or `none`.
  [[nodiscard]] std::uint32_t top(std::uint16_t thread) const {
    const std::uint32_t own = own_or_followed(thread);
    return own != none ? own : shared_.latest(thread);
  }

  /// The same for an `enter` note, with a warning if the owner of its work is unclear.
  std::uint32_t owner_of_launch(const note& event) {
    const std::uint32_t own = own_or_followed(event.thread);
    if (shared_.entries().empty()) return own;
    const std::uint32_t owner = own != none ? own : shared_.latest(event.thread);
    if ((event.enter().flags & enter_note::submits) != 0 && !tree_.paused()) {
      shared_.check_owner(owner, own != none, tree_.calls, names_);
    }
    return owner;
  }

  void open(const note& event) {
    const open_note opened = event.open();
    const bool nested = (opened.flags & open_note::nested) != 0;
    const bool detached = (opened.flags & open_note::detached) != 0;
    const std::uint32_t parent =
        nested ? join(opened.parent, names_.sites[opened.site].parent, event.time)
               : innermost(event.thread);
    const std::uint32_t index = tree_.begin(parent, names_.site_rows[opened.site], event.time);
    if (nested) tree_.drop_producer(parent);
    const bool caller_captures = nested && captures.is_capturing(owner_of(opened.parent));
    tree_.calls[index].thread = event.thread;
    // XLA also opens an operation's range to update its node, which is no call either.
    const bool may_update = !names_.sites[opened.site].domain.empty() && parent != none &&
                            names_.is_of_xla(tree_.calls[parent].row);
    tree_.calls[index].in_capture =
        captures.is_capturing(event.thread) || caller_captures || may_update;
    tree_.calls[index].all_threads = detached || (opened.flags & open_note::all_threads) != 0;
    const bool movable = !detached && (opened.flags & open_note::movable) != 0;
    if (tree_.calls[index].all_threads) {
      shared_.add({opened.call, index, detached, movable ? event.thread : any_thread});
    }
    if (movable) {
      movable_.add(opened.call, index);
      visit(event.thread, opened.call, opened.call);
    } else if (!detached) {
      stack_of(event.thread).frames.push_back({opened.call, 0, index, role::own, false});
    }
  }

  void adopt(const note& event) {
    const adopt_note adopted = event.adopt();
    if ((adopted.flags & adopt_note::follows) != 0) {
      stack_of(event.thread).follows = event.follow().leader;
      return;
    }
    if ((adopted.flags & adopt_note::movable) != 0)
      return visit(event.thread, adopted.id, adopted.call);
    const std::uint32_t index = join(adopted.call, adopted.site, event.time);
    if (index != none) adopted_.add(adopted.call, index);
    stack_of(event.thread)
        .frames.push_back({adopted.id, adopted.call, index, role::adoption, false});
  }

  /// Returns the scope call that the note closed, or `none`. A scope that closes before those
  /// inside it stays on the stack until they close, because their work is its work too.
  std::uint32_t close(const note& event) {
    const close_note closed = event.close();
    if ((closed.flags & close_note::detached) != 0) {
      close_detached(closed.id, event.time);
      return none;
    }
    if ((closed.flags & close_note::movable) == 0 && movable_.find(closed.id) != nullptr) {
      return close_movable(closed, event.time);
    }
    vector<frame>& frames = stack_of(owner_of(closed.id)).frames;
    std::uint32_t index = none;
    for (std::size_t i = frames.size(); i-- > 0;) {
      if (frames[i].id != closed.id || frames[i].closed) continue;
      index = end_frame(frames[i], event.time);
      break;
    }
    if (index != none) take_flags(tree_.calls[index], closed);
    pop_closed(frames);
    return index;
  }

  void end_thread(const note& event) {
    thread_stack& stack = stack_of(event.thread);
    for (frame& left : stack.frames) {
      if (left.closed || end_frame(left, event.time) == none) continue;
      names_.warnings.add("scope \"" + names_.name_of(tree_.calls[left.scope_call].row) +
                          "\" was still open when its thread ended");
    }
    pop_closed(stack.frames);
    captures.end_thread(event.thread);
    stack.follows = any_thread;
  }

  void declare(const note& event) {
    const declared_note work = event.declared();
    std::uint32_t index = work.call == 0 ? top(event.thread) : none;
    if (const movable_calls::entry* found = movable_.find(work.call)) {
      index = found->scope_call;
    } else if (work.call != 0) {
      for (const frame& each : stack_of(owner_of(work.call)).frames) {
        if (each.id == work.call && !each.closed) index = each.scope_call;
      }
    }
    if (index == none) return names_.warnings.add("add_work was called with no scope open");
    declared_work done;
    double& amount = (work.flags & declared_note::flops) != 0   ? done.flops
                     : (work.flags & declared_note::items) != 0 ? done.items
                                                                : done.bytes;
    amount = static_cast<double>(work.amount);
    tree_.add_declared(index, done);
  }

  /// The scopes of a node that the thread makes now, which may be in the capture of a thread it
  /// follows.
  std::shared_ptr<const captured_scope> captured_on(std::uint16_t thread, nanoseconds graph_began) {
    const std::uint16_t capturing =
        captures.is_capturing(thread) ? thread : stack_of(thread).follows;
    return captures.scopes_of_node(top(thread), tree_.calls, capturing, graph_began);
  }

  void reset(nanoseconds time) {
    tree_.reset(time);
    // Work can still be launched in a closed call that is adopted, or that has an open one inside.
    for (const thread_stack& stack : threads_) {
      for (const frame& each : stack.frames) tree_.restart(each.scope_call, time);
    }
    for (const shared_scopes::entry& each : shared_.entries()) tree_.restart(each.scope_call, time);
    for (const movable_calls::entry& each : movable_.entries()) {
      tree_.restart(each.scope_call, time);
    }
    shared_.reset();
  }

  graph_captures captures;

 private:
  /// A visit is a movable call's stay on a stack.
  enum class role : std::uint8_t { own, adoption, visit };
  struct frame {
    std::uint64_t id, adopted;
    std::uint32_t scope_call;
    role kind;
    bool closed;
  };
  struct thread_stack {
    vector<frame> frames;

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

  void close_detached(std::uint64_t id, nanoseconds time) {
    const shared_scopes::entry* found = shared_.find(id);
    if (found == nullptr || !found->detached) return;
    frame ended{id, 0, found->scope_call, role::own, false};
    tree_.drop_producer(end_frame(ended, time));
  }

  static void take_flags(scope_call& call, const close_note& closed) {
    call.has_events = (closed.flags & close_note::has_events) != 0;
    call.events_recorded = (closed.flags & close_note::events_recorded) != 0;
    call.ticketed = (closed.flags & close_note::ticket) != 0;
  }

  /// Another thread may have closed the call just before.
  void visit(std::uint16_t thread, std::uint64_t visit_id, std::uint64_t id) {
    movable_calls::entry* const found = movable_.find(id);
    if (found == nullptr) return;
    found->has_travelled |= thread != owner_of(id);
    ++tree_.calls[found->scope_call].producers;
    stack_of(thread).frames.push_back({visit_id, id, found->scope_call, role::visit, false});
  }

  /// Ends its visits too, as an idle thread would hold it open until its next launch.
  std::uint32_t close_movable(const close_note& closed, nanoseconds time) {
    const movable_calls::entry taken = movable_.take(closed.id);
    frame ended{closed.id, 0, taken.scope_call, role::own, false};
    take_flags(tree_.calls[end_frame(ended, time)], closed);
    const auto end_visits = [&](thread_stack& stack) {
      for (frame& each : stack.frames) {
        each.closed |= each.kind == role::visit && each.adopted == closed.id;
      }
      pop_closed(stack.frames);
    };
    if (taken.has_travelled) std::for_each(threads_.begin(), threads_.end(), end_visits);
    end_visits(stack_of(owner_of(closed.id)));
    tree_.drop_producer(taken.scope_call);
    return taken.scope_call;
  }

  std::uint32_t end_frame(frame& ended, nanoseconds time) {
    ended.closed = true;
    if (ended.scope_call == none || ended.kind == role::visit) return none;
    scope_call& closing = tree_.calls[ended.scope_call];
    if (ended.kind == role::adoption) {
      for (std::uint32_t i = ended.scope_call; i != none && tree_.calls[i].continuation;
           i = tree_.calls[i].parent) {
        tree_.calls[i].closed = time;
      }
      return none;
    }
    if (closing.all_threads) shared_.remove(ended.id);
    closing.closed = time;
    closing.lost_records |= tree_.tracing_lost;
    tree_.end_at(closing, time, tree_.periods.all());
    return ended.scope_call;
  }

  void pop_closed(vector<frame>& frames) {
    for (; !frames.empty() && frames.back().closed; frames.pop_back()) {
      const frame& ended = frames.back();
      if (ended.kind == role::adoption && ended.scope_call != none) adopted_.remove(ended.adopted);
      tree_.drop_producer(ended.scope_call);
    }
  }

  /// Adds a producer to the call `id`, whose site is `site`, or to a continuation of it.
  std::uint32_t join(std::uint64_t id, std::uint32_t site, nanoseconds time) {
    const shared_scopes::entry* shared = shared_.find(id);
    std::uint32_t index = shared != nullptr ? shared->scope_call : adopted_.find(id);
    if (const movable_calls::entry* found = movable_.find(id)) index = found->scope_call;
    if (index == none) return resume(id, site, time);
    ++tree_.calls[index].producers;
    return index;
  }

  /// Adds a producer to the scope call at `site` that was open at the time of the call `id`. If
  /// that has ended, a continuation is made in its place.
  // NOLINTNEXTLINE(misc-no-recursion): bounded by limit::depth
  std::uint32_t resume(std::uint64_t id, std::uint32_t site, nanoseconds time) {
    if (site == root_site) return none;
    const std::uint32_t row = names_.site_rows[site];
    const std::uint32_t alive = find_open(id, row);
    if (alive != none) {
      ++tree_.calls[alive].producers;
      return alive;
    }
    const std::uint32_t parent = resume(id, names_.sites[site].parent, time);
    const std::uint32_t index = tree_.begin(parent, row, time);
    tree_.calls[index].continuation = true;
    tree_.drop_producer(parent);
    return index;
  }

  std::uint32_t find_open(std::uint64_t id, std::uint32_t row) {
    const vector<frame>& frames = stack_of(owner_of(id)).frames;
    for (std::size_t i = frames.size(); i-- > 0;) {
      if (frames[i].id > id) continue;
      for (std::uint32_t index = frames[i].scope_call; index != none;
           index = tree_.calls[index].parent) {
        if (tree_.calls[index].row == row) return index;
      }
      break;
    }
    return none;
  }

  catalog& names_;
  scope_call_tree& tree_;
  vector<thread_stack> threads_;
  shared_scopes shared_;
  movable_calls movable_;
  adopted_calls adopted_;
};

BUSYTIME_END_DETAIL
