// Gives each host thread a state, and merges the notes of them all.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <new>

#include "../../base/containers/vector.hpp"
#include "../../options/environment.hpp"
#include "../../os/library.hpp"
#include "../../os/process.hpp"
#include "../../os/thread.hpp"
#include "../../os/thread_probe.hpp"
#include "thread_state.hpp"

BUSYTIME_BEGIN_DETAIL

inline thread_local thread_state* this_thread = nullptr;

class thread_registry {
 public:
  thread_registry(capture_listener& listener, diagnostics& log) : listener_{listener}, log_{log} {
    choose_clock();
    clock_.start();
  }

  /// Null if there are too many threads or no memory.
  thread_state* current() noexcept { return this_thread != nullptr ? this_thread : attach(); }

  [[nodiscard]] thread_state* by_number(std::uint64_t number) const {
    return number < count() ? states_[number] : nullptr;
  }
  [[nodiscard]] std::uint32_t count() const { return count_.load(std::memory_order_acquire); }

  /// Takes all threads' notes up to now, in order of time, and returns that time. Whatever happened
  /// before one of them is among them, since it was in its queue before the clock was read.
  nanoseconds drain(vector<note>& into) {
    const tick_converter::reading until = clock_.advance();
    runs_.assign(1, 0);
    for (std::uint32_t i = 0; i < count(); ++i) {
      states_[i]->notes.drain(static_cast<std::int64_t>(until.ticks), into);
      if (into.size() > runs_.back()) runs_.push_back(into.size());
    }
    for (std::size_t width = 1, runs = runs_.size() - 1; width < runs; width *= 2) {
      spare_.resize(into.size());
      const auto run = [&](std::size_t i) { return into.data() + runs_[std::min(i, runs)]; };
      for (std::size_t i = 0; i < runs; i += 2 * width) {
        std::merge(run(i), run(i + width), run(i + width), run(i + 2 * width), &spare_[runs_[i]],
                   [](const note& a, const note& b) { return a.time < b.time; });
      }
      into.swap(spare_);
    }
    for (note& each : into) {
      each.time = clock_.time_of(each.time);
      if (each.kind == note_kind::blocked) {
        blocked_note call = each.blocked();
        call.began = clock_.time_of(call.began);
        each = {each.time, each.thread, call};
      } else if (each.kind == note_kind::stack) {
        stack_note taken = each.stack();
        taken.length = clock_.length_of(taken.length);
        each = {each.time, each.thread, taken};
      } else if (each.kind == note_kind::api) {
        api_note call = each.api();
        call.length = clock_.length_of(call.length);
        each = {each.time, each.thread, call};
      }
    }
    return until.time;
  }

  /// If every other thread has ended, calls `action` before another can come, and returns true.
  template <class Action>
  bool if_alone(const thread_state& me, Action action) {
    const lock held{mutex_};
    for (std::uint32_t i = 0; i < count(); ++i) {
      if (i != me.number && !retired_[i] && !states_[i]->is_background) return false;
    }
    action();
    return true;
  }

  /// In a forked child, where the other threads are gone. Their states are not used again, as they
  /// may have been in the middle of anything.
  void end_others(thread_state& me) const {
    me.linux_id = thread_id();
    for (std::uint32_t i = 0; i < count(); ++i) {
      if (i == me.number || retired_[i]) continue;
      states_[i]->last_kernel = 0;
      for (const scope_stack::frame& open : states_[i]->stack.frames) {
        if (open.id != 0) me.write(stamp(), close_note{open.id});
      }
      if (me.notes.needs_chunk() && !me.notes.add_chunk()) return;
      me.notes.push({static_cast<nanoseconds>(stamp()), states_[i]->number, thread_end_note{}});
    }
  }

 private:
  [[gnu::noinline]] thread_state* attach() noexcept {
    const errno_guard keep;
    log_.guarded([this] {
      const lock held{mutex_};
      this_thread = reusable();
      const std::uint32_t number = count();
      if (this_thread == nullptr && number < limit::threads) {
        // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `guarded` catches it
        this_thread = new thread_state{listener_, log_, static_cast<std::uint16_t>(number)};
        states_[number] = this_thread;
        count_.store(number + 1, std::memory_order_release);
      }
      if (this_thread == nullptr) {
        return log_.report_loss(
            "more than " + std::to_string(limit::threads) +
            " threads at once: the scopes and work of the rest are not counted");
      }
      retired_[this_thread->number] = false;
      this_thread->linux_id = thread_id();
      this_thread->is_autograd = follows_autograd_ && starts_with(thread_name(), "pt_autograd_");
      exit_hook_.arm(this);
    });
    return this_thread;
  }

  /// A thread that inherited a state with buffers in use would wait for the ended thread's work.
  [[nodiscard]] thread_state* reusable() const {
    constexpr std::uint32_t plenty = 256;
    thread_state* found = nullptr;
    for (std::uint32_t i = 0; i < count(); ++i) {
      if (!retired_[i]) continue;
      if (states_[i]->buffers_in_use == 0) return states_[i];
      found = states_[i];
    }
    return count() >= plenty ? found : nullptr;
  }

  static void detach(void* registry) {
    thread_state& me = *std::exchange(this_thread, nullptr);
    me.write(stamp(), thread_end_note{});
    for (std::uint32_t openers = me.stack.clear(); openers > 0; --openers) {
      me.listener.on_window_event(me, window_event::range_end);
    }
    me.last_kernel = 0;
    me.sampled_id = 0;
    me.has_deferred_work = true;
    me.is_background = me.has_work_before_scope = false;
    auto& owner = *static_cast<thread_registry*>(registry);
    const lock held{owner.mutex_};
    owner.retired_[me.number] = true;
  }

  capture_listener& listener_;
  diagnostics& log_;
  const bool follows_autograd_ =
      injected_options().follows_autograd || library::is_global("Py_IsInitialized");
  mutex mutex_{lock_rank::table};
  thread_exit_hook exit_hook_{detach};
  std::array<thread_state*, limit::threads> states_{};
  std::array<bool, limit::threads> retired_{};  ///< under the mutex
  std::atomic<std::uint32_t> count_{0};
  tick_converter clock_;
  vector<std::size_t> runs_;
  vector<note> spare_;
};

BUSYTIME_END_DETAIL
