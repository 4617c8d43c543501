// What all of capture needs of a host thread. A state outlives its thread and serves a later one.
// A component keeps what only it needs in a thread_local or a `per_thread`.
#pragma once

#include <array>
#include <atomic>

#include "../../os/ticks.hpp"
#include "../diagnostics.hpp"
#include "../listener.hpp"
#include "note_queue.hpp"
#include "scope_stack.hpp"
#include "sleep_watch.hpp"

BUSYTIME_BEGIN_DETAIL

/// What the callbacks have learnt of the driver call that a thread is in.
struct driver_call {
  std::uint32_t id = 0;  ///< 0 unless its entry was noted
  bool loaded_module = false, made_context = false, made_kernel_node = false;
  bool instantiates = false, after_sleep = false;
  void* made_node = nullptr;
};

struct thread_state {
  thread_state(capture_listener& owner, diagnostics& problems, std::uint16_t index)
      : listener{owner},
        log{problems},
        number{index},
        stack{std::uint64_t{index} << call_thread_shift} {}

  /// In the queue, a note's times are in ticks.
  void write(tick time, const note_item& item) noexcept {
    if (notes.needs_chunk() && !make_room()) return;
    notes.push({static_cast<nanoseconds>(time), number, item});
  }

  note_queue notes;
  capture_listener& listener;
  diagnostics& log;
  const std::uint16_t number;
  bool has_deferred_work = true;       ///< see `capture_listener`
  bool has_work_before_scope = false;  ///< the same
  bool in_own_call = false;            ///< busytime is calling CUDA: callbacks are to ignore it
  driver_call call;
  sleep_watch sleep;

  // Other threads read the rest too.
  std::atomic<int> linux_id{0};
  std::atomic<int> sampled_id{0};  ///< the same, once it has launched work, if the host is sampled
  std::atomic<std::uint32_t> last_kernel{0};  ///< the correlation id of its latest launch
  std::atomic<std::uint32_t> buffers_in_use{0};
  std::atomic<bool> is_autograd{false};
  std::atomic<bool> is_background{false};  ///< one of ours, which ends when the worker does
  scope_stack stack;

 private:
  [[gnu::noinline]] bool make_room() noexcept {
    constexpr std::uint64_t many = 32 * note_queue::chunk_size, too_many = 4 * many;
    if (notes.backlog() >= many) listener.on_backlog(notes.backlog() >= too_many);
    if (notes.add_chunk()) return true;
    log.out_of_memory();
    return false;
  }
};

/// Keeps CUPTI's callbacks from noting busytime's own CUDA calls.
class own_calls {
 public:
  explicit own_calls(thread_state& me) : me_{me}, before_{std::exchange(me.in_own_call, true)} {}
  own_calls(const own_calls&) = delete;
  own_calls& operator=(const own_calls&) = delete;
  ~own_calls() { me_.in_own_call = before_; }

 private:
  thread_state& me_;
  bool before_;
};

BUSYTIME_END_DETAIL
