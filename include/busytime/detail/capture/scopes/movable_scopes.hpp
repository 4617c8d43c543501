// Scopes that belong to a context, such as a Python task. One is on the stack of each thread that
// runs its context, and stays open while it is on none.
#pragma once

#include <string_view>

#include "scope_recorder.hpp"

BUSYTIME_BEGIN_DETAIL

/// Those of one thread, for use on that thread.
class movable_scopes {
 public:
  movable_scopes(scope_recorder& scopes, thread_state& me) : scopes_{scopes}, me_{me} {}

  abi::movable open(abi::position parent, std::string_view name, cu::stream stream,
                    const site_origin& origin, bool all_threads) {
    move_to(parent);
    const std::uint8_t flags =
        all_threads ? open_note::movable | open_note::all_threads : open_note::movable;
    abi::movable opened{};
    opened.scope = scopes_.open(me_, name, stream, origin, flags, &opened.site);
    return opened;
  }

  /// Returns whether the call has stayed on this thread's stack since it opened.
  bool close(abi::movable closed, bool keep_ticket) {
    const std::uint64_t call = closed.scope.call;
    if (call == 0) return true;
    const std::uint32_t depth = depth_of(call);
    const bool stayed = depth != 0 && me_.stack.frames[depth - 1].id == call;
    if (depth != 0) scope_recorder::leave_started_ranges(me_, depth);
    scopes_.note_close(me_, closed.scope, keep_ticket);
    if (depth != 0) drop(me_.stack.frames[depth - 1]);
    if (call >> call_thread_shift != me_.number || scopes_.has_travellers_) drop_everywhere(call);
    scopes_.top_site(me_);
    if (scopes_.sites.by_id(closed.site).name == scopes_.window_range) {
      me_.listener.on_window_event(me_, window_event::range_end);
    }
    return stayed;
  }

  void move_to(abi::position wanted) {
    const std::uint32_t kept = depth_of(wanted.call);
    const site& at = scopes_.sites.by_id(wanted.site);
    if (kept != me_.stack.depth) leave_above(kept, at);
    if (wanted.call == 0 || kept != 0 || me_.stack.depth == me_.stack.frames.size()) return;
    if (wanted.call >> call_thread_shift != me_.number) is_first(scopes_.has_travellers_);
    if (me_.stack.stray_ranges.load(std::memory_order_relaxed) != 0) scopes_.end_stray_ranges(me_);
    const std::uint64_t id = ++me_.stack.last_call;
    scope_recorder::push_frame(me_, id, wanted.call, at, {true, false, false, true});
    scopes_.nvtx.push(at.name.c_str());
    me_.write(stamp(), adopt_note{id, wanted.call, at.id, adopt_note::movable});
  }

 private:
  /// 0 if the call is not on the stack.
  [[nodiscard]] std::uint32_t depth_of(std::uint64_t call) const {
    for (std::uint32_t depth = call != 0 ? me_.stack.depth : 0; depth > 0; --depth) {
      const scope_stack::frame& each = me_.stack.frames[depth - 1];
      if (each.movable && each.call == call && each.id != 0) return depth;
    }
    return 0;
  }

  /// Scopes of C++ and NVTX ranges belong to the thread, and stay.
  void leave_above(std::uint32_t depth, const site& wanted) {
    const site* staying = nullptr;
    for (std::uint32_t i = me_.stack.depth; i-- > depth;) {
      scope_stack::frame& each = me_.stack.frames[i];
      const std::uint64_t id = each.id;
      if (id == 0) continue;
      if (each.movable) {
        scope_recorder::leave_started_ranges(me_, i + 1);
        if (staying != nullptr) report_held(*each.at.load(), *staying);
        me_.write(stamp(), close_note{id, close_note::movable});
        drop(each);
      } else if (is_around(*each.at.load(), wanted)) {
        break;
      } else if (!each.started_range) {
        staying = each.at;
      }
    }
    scopes_.top_site(me_);
  }

  [[nodiscard]] bool is_around(const site& outer, const site& inner) const {
    const site* at = &inner;
    while (at->depth > outer.depth) at = &scopes_.sites.by_id(at->parent);
    return at == &outer;
  }

  void drop(scope_stack::frame& left) const {
    if (left.id.exchange(0) != 0) scopes_.nvtx.pop();
  }

  /// An idle thread that kept its frame could be taken for the caller of backward().
  [[gnu::noinline]] void drop_everywhere(std::uint64_t call) const {
    for (std::uint32_t i = 0; i < scopes_.threads_.count(); ++i) {
      thread_state& other = *scopes_.threads_.by_number(i);
      for (scope_stack::frame& each : other.stack.frames) {
        std::uint64_t id = each.id;
        if (each.at == nullptr) break;  // the stack was never this deep
        if (id != 0 && each.call == call && each.movable &&
            each.id.compare_exchange_strong(id, 0)) {
          ++other.stack.stray_ranges;
        }
      }
    }
  }

  [[gnu::noinline]] void report_held(const site& outer, const site& inner) const {
    me_.log.report_loss(
        concat({"\"", inner.name, "\" belongs to its thread and stayed open while \"", outer.name,
                "\" was suspended, so both may count other tasks' work"}));
  }

  scope_recorder& scopes_;
  thread_state& me_;
};

BUSYTIME_END_DETAIL
