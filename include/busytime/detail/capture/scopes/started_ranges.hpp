// NVTX start/end ranges. One may end on any thread, and outlive the thread that started it. So it
// is a scope for all threads that lies on no thread's stack, and the starting thread adopts it.
#pragma once

#include <string>
#include <string_view>

#include "../../base/numbered_names.hpp"
#include "scope_recorder.hpp"

BUSYTIME_BEGIN_DETAIL

class started_ranges {
 public:
  started_ranges(thread_registry& threads, scope_recorder& scopes)
      : threads_{threads}, scopes_{scopes} {}

  /// Returns the id for `end`; 0 if there is no room.
  std::uint64_t start(thread_state& me, std::string_view name, const site_origin& origin) {
    if (count_ >= limit::started_ranges) {
      me.log.report_loss("more than " + std::to_string(limit::started_ranges) +
                         " NVTX start/end ranges were open at once: the rest are not counted");
      return 0;
    }
    scope_recorder::leave_started_ranges(me, depth_for(me, name));
    const std::uint64_t id = scopes_.open(me, name, nullptr, origin, open_note::detached).call;
    if (id == 0) return 0;
    const bool opens_window = !name.empty() && name == scopes_.window_range;
    const lock held{mutex_};
    const std::uint32_t index = ranges_.acquire();
    ranges_[index] = {me.stack.last_call, me.stack.depth - 1, opens_window};
    indices_.set(id, index);
    ++count_;
    return id;
  }

  /// Ignores an id that is not open.
  void end(thread_state& me, std::uint64_t id) {
    range ended{};
    {
      const lock held{mutex_};
      const std::uint32_t index = indices_.erase(id);
      if (index == none) return;
      ended = ranges_[index];
      ranges_.release(index);
      --count_;
    }
    thread_state& starter = *threads_.by_number(id >> call_thread_shift);
    std::uint64_t adoption = ended.adoption;
    if (starter.stack.frames[ended.depth].id.compare_exchange_strong(adoption, 0)) {
      me.write(stamp(), close_note{adoption});
    }
    me.write(stamp(), close_note{id, close_note::detached});
    if (ended.opens_window) me.listener.on_window_event(me, window_event::range_end);
  }

 private:
  struct range {
    std::uint64_t adoption;
    std::uint32_t depth;  ///< of the adoption, in the starting thread's stack
    bool opens_window;
  };

  /// The depth at which a new range begins. It nests in those that the thread has started, except
  /// where they overlap without nesting, as requests in flight do: paths would grow without end.
  static std::uint32_t depth_for(const thread_state& me, std::string_view name) {
    constexpr std::uint32_t most_nested = 8;
    std::uint32_t depth = me.stack.depth;
    for (std::uint32_t i = me.stack.depth; i-- > 0;) {
      const scope_stack::frame& each = me.stack.frames[i];
      if (!each.started_range && each.id != 0) break;
      if (me.stack.depth - i >= most_nested) depth = std::min(depth, me.stack.depth - 1);
      if (each.id == 0 || name_pattern(each.at.load()->name) == name_pattern(name)) depth = i;
    }
    return depth;
  }

  thread_registry& threads_;
  scope_recorder& scopes_;
  mutex mutex_{lock_rank::leaf};
  pool<range> ranges_;
  index_map indices_;
  std::atomic<std::uint32_t> count_{0};
};

BUSYTIME_END_DETAIL
