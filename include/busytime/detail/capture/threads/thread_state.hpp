// What is kept for each host thread. A state outlives its thread and serves a later one.
#pragma once

#include <array>
#include <atomic>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../os/ticks.hpp"
#include "../diagnostics.hpp"
#include "../driver.hpp"
#include "../host.hpp"
#include "../scopes/sites.hpp"
#include "new_node_list.hpp"
#include "note_queue.hpp"

BUSYTIME_BEGIN_DETAIL

struct event_pair;
struct queued_pairs;

/// What a thread is doing in the driver. It is tracked only for detaching.
enum class inside_call : std::uint8_t { no, waiting, other };

struct thread_state {
  /// An open scope or adoption. Any thread may close it, by setting `id` to 0.
  struct frame {
    std::atomic<std::uint64_t> id{0};
    std::atomic<std::uint64_t> call{0};  ///< `id`, or the adopted call
    std::atomic<const site*> at{nullptr};
    bool has_range = false;
    bool opens_window = false;
    bool started_range = false;        ///< the adoption of a start/end range by its starting thread
    std::atomic<bool> movable{false};  ///< it is on the stack only while its context runs
  };
  struct pushed_scope {
    abi::handle handle;
    const void* domain;
  };
  struct known_stream {
    cu::stream handle;
    std::uint32_t context, generation;
    std::uint64_t key;
    std::uint8_t flags;
  };
  struct timed_stream {
    cu::stream handle;
    cu::context context;
    unsigned long long context_id;
    std::uint64_t epoch;  ///< of the event pool, when this was learnt; 0 if it must be asked again
    queued_pairs* queue;
  };
  struct event_ring {
    cu::context context;
    ring<event_pair*> pairs;  ///< least recently used first
  };

  thread_state(capture_host& owner, diagnostics& problems, std::uint16_t index)
      : host{owner},
        log{problems},
        last_call{std::uint64_t{index} << call_thread_shift},
        number{index} {}

  /// In the queue, a note's times are in ticks.
  void write(note_kind kind, tick time, std::uint64_t a = 0, std::uint64_t b = 0,
             std::uint32_t c = 0, std::uint8_t flags = 0) noexcept {
    if (notes.needs_chunk() && !make_room()) return;
    notes.push({static_cast<std::int64_t>(time), a, b, c, number, kind, flags});
  }

  note_queue notes;
  capture_host& host;
  diagnostics& log;
  std::uint64_t last_call;
  const std::uint16_t number;
  bool has_deferred_work = true;
  bool in_own_call = false;  ///< busytime is calling CUDA: callbacks are to ignore it
  bool loaded_module = false, made_context = false;  ///< in the current API call
  void* made_node = nullptr;                         ///< in the current API call
  bool made_kernel_node = false;
  std::uint32_t entered_call = 0;  ///< the driver call whose entry was noted
  std::uint64_t memory_mark = 0;   ///< of the table of allocations, when that call began
  std::uint32_t depth = 0;
  std::array<frame, 2 * std::size_t{limit::depth}> frames;
  std::atomic<std::uint32_t> stray_ranges{0};  ///< NVTX ranges of scopes that others closed

  std::atomic<bool> is_autograd{false};
  std::uint16_t follows = any_thread;         ///< an autograd thread's caller, as last noted
  std::atomic<std::uint32_t> last_kernel{0};  ///< the correlation id of its latest launch

  std::uint32_t launch_context = none;  ///< CUPTI's id of the context of its latest launch
  std::atomic<int> linux_id{0};
  std::atomic<int> launcher_id{0};  ///< the same, if the thread is to be sampled

  std::atomic<nanoseconds> launch_state{0};  ///< for `flush_barrier`
  nanoseconds cpu_time_at_drain = 0;         ///< for the thread that holds that barrier

  vector<pushed_scope> pushed;
  std::uint64_t pushed_beyond = 0;  ///< pushes that were too deep to keep

  std::array<known_stream, 64> streams{};
  std::array<timed_stream, 16> timed_streams{};
  vector<event_ring> events;
  std::atomic<std::uint32_t> buffers_in_use{0};
  std::uint64_t flushes_at_request = UINT64_MAX;

  std::uint64_t ticket_to_flush = 0, flushes_at_ticket = 0;
  nanoseconds ticket_flush_budget = 0, wait_flush_budget = 0;

  std::uint64_t polled_ticket = 0;   ///< the last that `try_get` asked for
  std::uint32_t kernel_at_poll = 0;  ///< `last_kernel` at that time
  std::uint64_t waits_at_poll = 0;   ///< of all threads, at that time
  nanoseconds polls_until = 0;  ///< it polls so often that the polls' flushes do for its tickets

  std::atomic<inside_call> inside{inside_call::no};
  bool in_graph_call = false;  ///< tracked only while the kind of graphs' records is switched
  bool has_used_cuda = false;
  bool may_finalize = false;       ///< it has synchronised, and its next scope may finalise CUPTI
  bool restarts_at_scope = false;  ///< the same for the `release_guard`, with no synchronise
  bool finalizes = false;          ///< the current call is ours, and is made for that

  std::uint32_t runtime_depth = 0;
  tick startup_until{};  ///< in the current runtime call
  bool instantiating = false;
  new_node_list new_nodes;

  std::atomic<bool> is_background{false};  ///< one of ours, which ends when the worker does
  bool retired = false;                    ///< under the registry's mutex

 private:
  [[gnu::noinline]] bool make_room() noexcept {
    constexpr std::uint64_t many = 32 * note_queue::chunk_size, too_many = 4 * many;
    if (notes.backlog() >= many) host.on_backlog(notes.backlog() >= too_many);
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
