// Opening and closing scopes: the part that runs on the program's threads.
#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "../session/session_state.hpp"
#include "../threads/autograd.hpp"
#include "event_pool.hpp"
#include "nvtx_output.hpp"
#include "sites.hpp"

BUSYTIME_BEGIN_DETAIL

class scope_recorder {
 public:
  scope_recorder(const session_state& state, thread_registry& threads, event_pool& events,
                 definitions& defined, diagnostics& log)
      : sites{defined, log}, state_{state}, threads_{threads}, events_{events}, log_{log} {}

  /// `flags` are those of an `open` note.
  abi::handle open(thread_state& me, std::string_view name, cu::stream stream,
                   const site_origin& origin, std::uint8_t flags = 0, unsigned* site_id = nullptr) {
    if (me.has_deferred_work) me.listener.run_deferred_work(me);
    if (me.has_work_before_scope || state_.awaits_scope()) me.listener.before_scope(me);
    if (me.stack.stray_ranges.load(std::memory_order_relaxed) != 0) end_stray_ranges(me);
    if (name.empty()) name = unnamed();
    const bool movable = (flags & open_note::movable) != 0;
    const autograd_caller caller = update_stack(me, movable);
    const site* parent = &top_site(me);
    std::uint64_t parent_call = 0;
    if (me.stack.depth == 0 && caller.at != nullptr) {
      parent = caller.at;
      parent_call = caller.call;
      flags |= open_note::nested;
    }
    const site* at = sites.child(*parent, name, origin);
    if (at == nullptr || me.stack.depth == me.stack.frames.size()) return {};
    if (site_id != nullptr) *site_id = at->id;
    const std::uint64_t id = ++me.stack.last_call;
    // A movable scope closes the window by its site, whose name may be a pattern.
    const bool opens_window = (movable ? std::string_view{at->name} : name) == window_range;
    if (opens_window) me.listener.on_window_event(me, window_event::range_begin);
    if ((flags & open_note::detached) != 0) {
      me.write(stamp(), open_note{id, parent_call, at->id, flags});
      push_adoption(me, {id, at->id}, true);
      return {id, nullptr};
    }
    push_frame(me, id, id, *at, {true, opens_window && !movable, false, movable});
    nvtx.push(at->name.c_str());
    me.write(quick_stamp(), open_note{id, parent_call, at->id, flags});
    if (stream == nullptr || state_.is_paused()) return {id, nullptr};
    event_pair* pair = nullptr;
    log_.guarded([&] { pair = events_.open(me, stream, id, at->id); });
    return {id, pair != nullptr ? static_cast<void*>(pair) : this};
  }

  /// `nests` is false for imported ranges, whose domains may interleave.
  void close(thread_state& me, abi::handle scope, bool keep_ticket, bool nests = true) {
    if (scope.call == 0) return;
    note_close(me, scope, keep_ticket);
    scope_stack::frame* top = me.stack.depth > 0 ? &me.stack.frames[me.stack.depth - 1] : nullptr;
    if (top != nullptr && top->id.load(std::memory_order_relaxed) == scope.call) {
      top->id.store(0, std::memory_order_relaxed);
      --me.stack.depth;
      if (top->has_range) nvtx.pop();
      if (top->opens_window) me.listener.on_window_event(me, window_event::range_end);
    } else {
      close_out_of_turn(me, scope.call, nests);
    }
  }

  /// `domain` tells the stacks of imported ranges from that of `busytime::push`, which is null.
  void push(thread_state& me, const void* domain, std::string_view name, cu::stream stream,
            const site_origin& origin) {
    if (me.stack.pushed.size() >= 4 * me.stack.frames.size()) {
      ++me.stack.pushed_beyond;
      return;
    }
    me.stack.pushed.push_back({{}, domain});
    const abi::handle opened = open(me, name, stream, origin);
    me.stack.pushed.back().handle = opened;
  }

  bool pop(thread_state& me, const void* domain) {
    if (me.stack.pushed_beyond > 0) {
      --me.stack.pushed_beyond;
      return true;
    }
    for (auto at = me.stack.pushed.end(); at != me.stack.pushed.begin();) {
      if ((--at)->domain != domain) continue;
      const abi::handle scope = at->handle;
      me.stack.pushed.erase(at);
      close(me, scope, false, domain == nullptr);
      return true;
    }
    if (domain == nullptr)
      log_.warn("pop() was called with nothing open from push() on its thread");
    return false;
  }

  abi::position current(thread_state& me) const {
    update_stack(me);
    const site& at = top_site(me);
    return {me.stack.depth > 0
                ? me.stack.frames[me.stack.depth - 1].call.load(std::memory_order_relaxed)
                : 0,
            at.id};
  }

  abi::handle adopt(thread_state& me, abi::position where) const {
    update_stack(me);
    top_site(me);
    if (me.stack.depth == me.stack.frames.size()) return {};
    return {push_adoption(me, where, false), nullptr};
  }

  void add_work(thread_state& me, std::uint64_t call, double bytes, double flops, double items) {
    if (call == 0) update_stack(me);
    const auto declare = [&](double amount, std::uint8_t flags) {
      constexpr double too_much = 0x1p64;
      if (amount > 0 && amount < too_much) {
        const auto rounded = static_cast<std::uint64_t>(std::round(amount));
        me.write(quick_stamp(), declared_note{call, rounded, flags});
      } else if (amount != 0 && is_first(warned_of_work_)) {
        log_.warn("add_work ignored an amount that is not a number from 0 to 2^64");
      }
    };
    declare(bytes, 0);
    declare(flops, declared_note::flops);
    declare(items, declared_note::items);
  }

  /// Takes the thread out of the start/end ranges at the top of its stack, down to `depth`. They
  /// stay open for the threads that have no scope.
  static void leave_started_ranges(thread_state& me, std::uint32_t depth) {
    for (; me.stack.depth > depth; --me.stack.depth) {
      scope_stack::frame& top = me.stack.frames[me.stack.depth - 1];
      if (!top.started_range && top.id != 0) return;
      if (const std::uint64_t id = top.id.exchange(0)) me.write(stamp(), close_note{id});
    }
  }

  /// A scope that was given a stream but has no events carries the recorder's address instead.
  event_pair* pair_of(abi::handle scope) const {
    return scope.events != this ? static_cast<event_pair*>(scope.events) : nullptr;
  }

  site_table sites;
  nvtx_output nvtx;
  std::string window_range;  ///< the name of the scopes that open the window; set before any scope

 private:
  friend class movable_scopes;

  struct frame_kind {
    bool has_range, opens_window, started_range, movable;
  };

  /// Brings the thread's movable scopes up to date. Returns the caller of an autograd thread.
  autograd_caller update_stack(thread_state& me, bool has_moved = false) const {
    if (me.is_autograd.load(std::memory_order_relaxed))
      return follow_caller(threads_, me, !state_.is_paused());
    if (!has_moved) follow_context();
    return {};
  }

  void note_close(thread_state& me, abi::handle scope, bool keep_ticket) {
    event_pair* pair = pair_of(scope);
    if (pair != nullptr && !events_.close(me, *pair)) pair = nullptr;
    std::uint8_t flags = keep_ticket ? close_note::ticket : 0;
    if (scope.events != nullptr && events_.usable) flags |= close_note::has_events;
    if (pair != nullptr) flags |= close_note::events_recorded;
    const tick time = quick_stamp();
    me.write(time, close_note{scope.call, flags});
    if (pair != nullptr) event_pool::announce(*pair, time);
  }

  /// Drops the frames that were closed out of turn and have come to the top since.
  const site& top_site(thread_state& me) const {
    while (me.stack.depth > 0 &&
           me.stack.frames[me.stack.depth - 1].id.load(std::memory_order_acquire) == 0) {
      --me.stack.depth;
    }
    return me.stack.depth > 0
               ? *me.stack.frames[me.stack.depth - 1].at.load(std::memory_order_relaxed)
               : sites.root();
  }

  static void push_frame(thread_state& me, std::uint64_t id, std::uint64_t call, const site& at,
                         frame_kind kind) {
    scope_stack::frame& added = me.stack.frames[me.stack.depth++];
    added.call.store(call, std::memory_order_relaxed);
    added.at.store(&at, std::memory_order_release);
    added.has_range = kind.has_range;
    added.opens_window = kind.opens_window;
    added.started_range = kind.started_range;
    added.movable.store(kind.movable, std::memory_order_relaxed);
    added.id.store(id, std::memory_order_release);
  }

  std::uint64_t push_adoption(thread_state& me, abi::position where, bool started_range) const {
    const site& at = sites.by_id(where.site);
    const std::uint64_t id = ++me.stack.last_call;
    push_frame(me, id, where.call, at, {false, false, started_range, false});
    me.write(stamp(), adopt_note{id, where.call, at.id});
    return id;
  }

  [[gnu::noinline]] std::string_view unnamed() {
    if (is_first(warned_of_name_)) {
      log_.warn("a scope has a null or empty name: it is listed as (unnamed)");
    }
    return "(unnamed)";
  }

  [[gnu::noinline]] void end_stray_ranges(thread_state& me) const {
    for (std::uint32_t left = me.stack.stray_ranges.exchange(0); left > 0; --left) nvtx.pop();
  }

  [[gnu::noinline]] void close_out_of_turn(thread_state& me, std::uint64_t id, bool nests) {
    thread_state* owner = threads_.by_number(id >> call_thread_shift);
    if (owner == nullptr) return;
    top_site(me);
    for (scope_stack::frame& frame : owner->stack.frames) {
      if (frame.id.load(std::memory_order_acquire) != id) continue;
      const std::string& name = frame.at.load()->name;
      const auto depth = static_cast<std::uint32_t>(&frame - owner->stack.frames.data()) + 1;
      if (owner == &me) leave_started_ranges(me, depth);
      if (frame.opens_window) me.listener.on_window_event(me, window_event::range_end);
      const bool in_turn = owner == &me && depth == me.stack.depth;
      if (frame.has_range && owner == &me) nvtx.pop();
      if (frame.has_range && owner != &me) ++owner->stack.stray_ranges;
      frame.id.store(0, std::memory_order_release);
      if (owner != &me) {
        log_.warn("scope \"" + name + "\" was closed on another thread than it was opened on");
      } else if (nests && !in_turn) {
        log_.warn("scope \"" + name +
                  "\" was closed out of order: it still counts the work of the scopes inside it");
      }
      return;
    }
  }

  const session_state& state_;
  thread_registry& threads_;
  event_pool& events_;
  diagnostics& log_;
  std::atomic<bool> warned_of_name_{false}, warned_of_work_{false};
  std::atomic<bool> has_travellers_{false};  ///< a movable scope has been on a second thread
};

BUSYTIME_END_DETAIL
