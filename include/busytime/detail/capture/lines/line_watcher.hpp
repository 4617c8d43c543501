// Samples stacks, for `options::lines`. A thread takes its own at a few of its API calls. A thread
// of ours takes those of the time between the calls, and looks up all their lines.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "../../abi/table.hpp"
#include "../../os/thread.hpp"
#include "../cupti/callbacks/api_calls.hpp"
#include "../cupti/library/cupti_abi.hpp"
#include "../session/session_state.hpp"
#include "../threads/thread_registry.hpp"
#include "call_picker.hpp"
#include "native_lines.hpp"
#include "python_lines.hpp"

BUSYTIME_BEGIN_DETAIL

class line_watcher {
 public:
  line_watcher(thread_registry& threads, const session_state& state, definitions& defined,
               diagnostics& log)
      : threads_{threads}, state_{state}, log_{log}, table_{defined, log} {
    if (python_.version.empty() || python_.layout != nullptr) return;
    log.warn_for_good("Python's source lines need CPython 3.10 to 3.14, in a build with the GIL");
  }

  /// After a driver call that was noted.
  void after_call(thread_state& me, const call_profile& profile, const cupti::api_call& call) {
    const bool replays = profile.role == call_role::graph_launch;
    if (!replays && profile.role != call_role::may_submit && profile.role != call_role::waits)
      return;
    if (!state_.is_tracing() || state_.is_paused()) return;
    watched_thread* own = watched_[me.number].load(std::memory_order_relaxed);
    if (own == nullptr) watched_[me.number] = own = new watched_thread{python_};
    const std::uint32_t so_far = resets.load(std::memory_order_relaxed);
    if (std::exchange(own->resets, so_far) != so_far) own->picker.begin_anew();
    const int subject_at = replays ? 0 : profile.function_at;
    const std::uintptr_t subject =
        subject_at < 0
            ? 0
            : parameter<std::uintptr_t>(call.parameters, static_cast<std::size_t>(subject_at));
    const tick began = static_cast<tick>(*call.memo), ended = quick_stamp();
    std::uint32_t calls = own->picker.pick(profile.name, subject, began, ended);
    // A new thread has taken over the state.
    if (own->linux_id != me.linux_id.load(std::memory_order_relaxed)) calls = std::max(calls, 1U);
    if (calls > 0) take_own_stack(me, *own, began, calls);
    own->left_at.store(calls > 0 ? quick_stamp() : ended, std::memory_order_relaxed);
    if (is_resting_.load(std::memory_order_relaxed) && is_resting_.exchange(false)) wake();
  }

  /// Has the lines of all stacks so far looked up. False if that took more than `patience`.
  bool look_up(nanoseconds patience, abi::wait_check gives_up) {
    if (table_.unfinished == 0) return true;
    // Our own threads write the report of a process that a signal is about to end.
    const nanoseconds most = is_own_thread() ? 3 * second / 2 : native_symbols::patience + second;
    const nanoseconds limit = now() + std::min(patience, most);
    for (const std::uint64_t request = ++requests_; served_ < request; sleep_for(millisecond)) {
      // The caller holds the loader's lock if it runs in a library's constructor.
      if (!wake() || now() >= limit || symbols_.in_loader_since < now() - second / 4 ||
          (gives_up != nullptr && gives_up())) {
        return false;
      }
    }
    return true;
  }

  /// A child can't use CUDA if its parent has, so it will not need what the thread has left.
  void after_fork() { table_.unfinished = 0; }

  std::atomic<std::uint32_t> resets{0};

 private:
  /// What a thread needs to take stacks, its own or those of others.
  struct stack_taker {
    explicit stack_taker(const python_runtime& runtime) : python{runtime, memory} {}

    memory_reader memory;
    python_lines python;
  };

  struct watched_thread {
    explicit watched_thread(const python_runtime& python) : taker{python} {}

    stack_taker taker;
    call_picker picker;
    std::uint32_t resets = 0;
    int linux_id = 0;
    // The sampler reads the rest too.
    std::atomic<tick> left_at{quick_stamp()};  ///< its latest call
    std::atomic<std::uintptr_t> python_state{0};
    std::atomic<std::uint16_t> leader{any_thread};  ///< which waits for its backward pass
    native_stack latest;                            ///< changes under the mutex
    tick visited_at{};                              ///< by the sampler
  };

  /// The stack's number; `none` unless the thread runs Python or works for one that does.
  std::uint32_t python_stack(const watched_thread& thread, stack_taker& taker) {
    taker.memory.forget();
    if (python_.layout == nullptr) return none;
    const std::uint16_t number = thread.leader;
    const watched_thread* leader = number != any_thread ? watched_[number].load() : nullptr;
    return taker.python.number_of(thread.python_state,
                                  leader != nullptr ? leader->python_state.load() : 0, table_);
  }

  std::uint32_t number_of(const native_stack& frames) {
    std::uint64_t key = 0;
    for (const native_frame& each : frames) key = (key + each.address) * golden_ratio;
    new_stack stack;
    stack.frames = frames;
    return table_.number_of(key, stack);
  }

  [[gnu::noinline]] void take_own_stack(thread_state& me, watched_thread& own, tick began,
                                        std::uint32_t calls) {
    const errno_guard keep;
    const tick start = quick_stamp();
    own.linux_id = me.linux_id;
    own.leader = me.stack.follows;
    if (python_.layout != nullptr) {
      own.python_state = reinterpret_cast<std::uintptr_t>(python_.state_of_this_thread());
    }
    std::uint32_t stack = python_stack(own, own.taker);
    if (stack == none) {
      {
        const lock held{mutex_};
        take_native_stack(own.latest);
      }
      stack = number_of(own.latest);
    }
    const tick time = quick_stamp();
    me.write(time, stack_note{time - began, stack, calls, me.number});
    own.picker.count_cost(time - start);
  }

  static nanoseconds cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

  /// False if there is no thread.
  bool wake() {
    const errno_guard keep;
    wakeup_.notify();
    if (is_running_.exchange(true) || start_thread(run, this)) return true;
    log_.warn_for_good("source lines are missing: no thread could be started to look them up");
    return is_running_ = false;
  }

  /// It ends with tracing, as it must not keep a process alive whose own threads have ended.
  static void* run(void* self) {
    auto& owner = *static_cast<line_watcher*>(self);
    thread_state* const me = owner.threads_.current();
    do {
      nanoseconds rest = second;
      owner.log_.guarded([&] {
        owner.finish_stacks();
        if (me != nullptr) rest = owner.sample_threads(*me);
      });
      owner.wakeup_.wait(rest);
    } while (owner.state_.is_tracing() || owner.served_ < owner.requests_);
    owner.is_running_ = false;
    return nullptr;
  }

  /// Python's lines are cheap. The others wait for a report, so that the tool runs seldom.
  void finish_stacks() {
    const std::uint64_t requests = requests_;
    for (new_stack& each : table_.take_new()) {
      for (const native_frame& frame : each.frames) symbols_.at(frame.address);
      if (!each.frames.empty()) {
        unfinished_.push_back(std::move(each));
        continue;
      }
      name_callee(each);
      table_.finish(each);
    }
    if (served_ == requests) return;
    symbols_.look_up();
    for (new_stack& each : std::exchange(unfinished_, {})) {
      find_native_line(each, symbols_);
      table_.finish(each);
    }
    served_ = requests;
  }

  /// Returns the time until the next round, in which this thread rests for 19 parts in 20. The
  /// longer a thread has made no call, the more seldom it is sampled.
  nanoseconds sample_threads(thread_state& me) {
    // Ticks are 0.2 to 1 ns long.
    constexpr std::int64_t brief = 100000, round = 4 * millisecond;
    const nanoseconds began = cpu_time();
    std::int64_t least_quiet = 64 * second;
    for (std::uint32_t number = 0; number < threads_.count() && !state_.is_paused(); ++number) {
      watched_thread* const thread = watched_[number];
      if (thread == nullptr) continue;
      const tick time = quick_stamp();
      const std::int64_t quiet = time - thread->left_at.load(), unseen = time - thread->visited_at;
      least_quiet = std::min(least_quiet, quiet);
      if (unseen < quiet / 16) continue;
      thread->visited_at = time;
      if (quiet < brief) continue;
      const std::uint32_t stack = stack_of(*thread);
      me.write(time, stack_note{std::min(unseen, std::max(quiet, round)), stack, 0,
                                static_cast<std::uint16_t>(number), stack_note::between_calls});
    }
    if (const int error = std::exchange(taker_.memory.refusal, 0); error != 0) {
      log_.warn_for_good(concat(
          {"source lines are missing: process_vm_readv fails (", std::strerror(error), ")"}));
    }
    const nanoseconds usual = millisecond / 2 + random_below(millisecond, quick_stamp());
    const nanoseconds shortest = std::max(usual, 20 * (cpu_time() - began));
    is_resting_ = least_quiet / 64 > 2 * shortest;
    return std::min(std::max(shortest, least_quiet / 64), second);
  }

  std::uint32_t stack_of(const watched_thread& thread) {
    if (const std::uint32_t stack = python_stack(thread, taker_); stack != none) return stack;
    {
      const lock held{mutex_};
      followed_ = thread.latest;
      follow_native_stack(followed_, taker_.memory);
    }
    return number_of(followed_);
  }

  thread_registry& threads_;
  const session_state& state_;
  diagnostics& log_;
  const python_runtime python_;
  stack_table table_;
  /// Also held while the unwinder runs. Before glibc 2.35, that takes a lock which a forked child
  /// would find taken for good, and under which the loader runs none of the program's code.
  mutex mutex_{lock_rank::leaf};
  std::array<std::atomic<watched_thread*>, limit::threads> watched_{};
  std::atomic<bool> is_resting_{true}, is_running_{false};
  std::atomic<std::uint64_t> requests_{0}, served_{0};
  wakeup wakeup_;

  // Only our own thread changes these.
  stack_taker taker_{python_};
  native_symbols symbols_{log_};
  vector<new_stack> unfinished_;
  native_stack followed_;
};

BUSYTIME_END_DETAIL
