// Pooled cudaEvent pairs: recorded by their thread, read by whoever needs the result first.
#pragma once

#include <atomic>
#include <cmath>
#include <string>

#include "../../base/containers.hpp"
#include "../../os/gate.hpp"
#include "../driver.hpp"
#include "../threads/per_thread.hpp"
#include "active_streams.hpp"
#include "timed_streams.hpp"

BUSYTIME_BEGIN_DETAIL

class event_pool {
 public:
  using step = event_pair::step;

  event_pool(const driver_api& driver, diagnostics& log)
      : streams{driver, log}, driver_{driver}, log_{log} {}

  /// Records the first event. Null where that can't be done, as during a graph capture. A
  /// fence, whose `call` is 0, is recorded however many pairs are queued.
  event_pair* open(thread_state& me, cu::stream stream, std::uint64_t call, std::uint32_t site) {
    if (!usable) return nullptr;
    const errno_guard keep;
    timed_stream& known = threads_[me].streams[cu::number_of(stream) * golden_ratio >> 60U];
    cu::context current = known.context;
    if (known.handle != stream || !streams.is_as_it_was(known.epoch, stream, known.context)) {
      known = {};
      if (streams.is_destroyed(stream, "a scope")) return nullptr;
      cu::context context = find_context(me, stream, current);
      if (context == nullptr) return nullptr;
      if (last_context_.exchange(context) != context) active.read_limit();
      known = {stream, context, 0, 0, &queues_.of(stream, context, me.number)};
    }
    const own_calls ours{me};
    const context_guard switched{driver_, current, known.context};
    if (known.epoch == 0 && !streams.examine(known)) return nullptr;
    if (call != 0 && would_hold_up_others(known.context)) return nullptr;
    if (call != 0 && !make_room(me, *known.queue)) {
      if (!skipped.load(std::memory_order_relaxed)) skipped = true;
      return nullptr;
    }
    cu::context context = known.context;
    event_pair* pair = acquire(me, context, known.context_id);
    if (pair == nullptr || driver_.record_event(pair->start, stream) != cu::success) return nullptr;
    pair->epoch = known.epoch;
    pair->queue.store(known.queue, std::memory_order_relaxed);
    pair->fingerprinted = !streams.watched;
    if (pair->fingerprinted) {
      pair->stream_fingerprint = fingerprint_of(stream);
      pair->context_fingerprint = fingerprint_of(context);
    }
    pair->site = site;
    pair->resets = resets.load(std::memory_order_relaxed);
    pair->stream.store(stream, std::memory_order_relaxed);
    pair->call.store(call, std::memory_order_relaxed);
    pair->state.store(step::open, std::memory_order_release);
    return pair;
  }

  /// Records the second event. If it returns true, `announce` must follow.
  bool close(thread_state& me, event_pair& pair) {
    if (pair.advance(step::open, step::in_hand)) record_end(me, pair);
    while (pair.state == step::in_hand) yield();
    if (!pair.end_failed) {
      pair.queue.load(std::memory_order_relaxed)->add(pair);
      return true;
    }
    pair.state = step::free;
    return false;
  }

  static void announce(event_pair& pair, tick time) {
    pair.closed.store(time, std::memory_order_relaxed);
    pair.state.store(step::recorded, std::memory_order_release);
  }

  /// Ends the pairs that are open on a stream that is about to be destroyed.
  void stream_ending(thread_state& me, cu::stream stream) {
    streams.destroyed.add(stream);
    streams.begin_epoch();
    for (event_pair* pair = pairs_; pair != nullptr; pair = pair->next) {
      if (pair->stream == stream && pair->advance(step::open, step::in_hand)) record_end(me, *pair);
    }
  }

  /// The callbacks have ended, so the stream of a pair that is open may go unnoticed.
  void lose_sight() {
    streams.watched = false;
    for (event_pair* pair = pairs_; pair != nullptr; pair = pair->next) {
      if (!pair->advance(step::open, step::in_hand)) continue;
      pair->end_failed = true;
      pair->state = step::ended;
    }
  }

  void context_ending(cu::context context) {
    streams.begin_epoch();
    for (event_pair* pair = pairs_; pair != nullptr; pair = pair->next) {
      if (pair->context == context) pair->context_gone = true;
    }
  }

  /// Reads the pair of `call` if the GPU has passed it. False if it has not.
  bool read(thread_state& me, event_pair& pair, std::uint64_t call) {
    if (pair.call != call || pair.state != step::recorded) return true;
    const gate::pass allowed{readers};
    if (!allowed) return !usable;
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver_};
    return try_read(me, pair) || pair.call != call;
  }

  /// Reads every pair that the GPU has passed.
  void read_all(thread_state& me) {
    const gate::pass allowed{readers};
    if (!allowed || pairs_ == nullptr) return;
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver_};
    for (event_pair* pair = pairs_; pair != nullptr; pair = pair->next) {
      if (pair->state == step::recorded) try_read(me, *pair);
    }
  }

  /// Whether a pair that was closed before `time` is still to be read.
  [[nodiscard]] bool has_unread(tick time) const {
    for (event_pair* pair = pairs_; pair != nullptr && usable; pair = pair->next) {
      const step state = pair->state;
      if ((state == step::recorded || state == step::in_hand) && pair->closed.load() < time)
        return true;
    }
    return false;
  }

  /// Called when cuInit fails, whoever called it.
  void no_device(cu::result error) {
    init_error = error;
    usable = false;
  }

  /// Keeps readers out until `resume_reading`, as a context or all of CUDA is about to go.
  void stop_reading() {
    if (readers.shut()) return;
    log_.warn_unless_locked("a thread was still reading events when their context was destroyed");
  }
  void resume_reading() { readers.reopen(); }

  /// The threads that had pairs in hand do not exist in a forked child.
  void after_fork() {
    readers.after_fork();
    for (event_pair* pair = pairs_; pair != nullptr; pair = pair->next) {
      if (pair->advance(step::in_hand, step::ended)) pair->end_failed = true;
    }
  }

  gate readers;  ///< of events
  timed_streams streams;
  active_streams active;
  std::atomic<bool> crowded{false};  ///< since the last reset, events were left out for that
  std::atomic<bool> skipped{false};  ///< since the last reset, a scope had no room for its events
  std::atomic<bool> usable{false};
  std::atomic<cu::result> init_error{cu::success};
  std::atomic<std::uint32_t> resets{0};

 private:
  struct event_ring {
    cu::context context;
    ring<event_pair*> pairs;  ///< least recently used first
  };

  struct thread_events {
    std::array<timed_stream, 16> streams;
    vector<event_ring> rings;
  };

  bool would_hold_up_others(cu::context context) {
    if (!active.share_queues(context)) return false;
    if (is_first(crowded)) {
      log_.warn(
          "some calls have no elapsed time, as their events would make streams wait for each "
          "other: CUDA_DEVICE_MAX_CONNECTIONS is " +
          std::to_string(active.connections));
    }
    return true;
  }

  /// Reads the pairs that stand in the way of a new one. False if the GPU has not passed them.
  bool make_room(thread_state& me, const queued_pairs& queue) {
    event_pair* oldest = queue.in_the_way();
    if (oldest == nullptr) return true;
    const gate::pass allowed{readers};
    if (!allowed) return false;
    const relaxed_capture_mode relaxed{driver_};
    while (!try_read(me, *oldest)) {
      // While another thread is reading it, nothing is known yet.
      if (oldest->state != step::in_hand) return queue.in_the_way() == nullptr;
      yield();
    }
    constexpr std::uint64_t batch = 8;
    for (std::uint64_t ahead = 1; ahead < batch; ++ahead) {
      event_pair* next = queue.in_the_way(ahead);
      if (next == nullptr || !try_read(me, *next)) break;
    }
    return true;
  }

  /// Never makes a context: the program may not have chosen its device yet. A thread that has none
  /// gets device 0's, as from the runtime, if that is the only device in use.
  cu::context find_context(thread_state& me, cu::stream stream, cu::context& current) {
    if (driver_.get_context(&current) == cu::not_initialized) {
      if (const cu::result error = driver_.init(0); error != cu::success) {
        no_device(error);
        return nullptr;
      }
      driver_.get_context(&current);
    }
    const own_calls ours{me};
    cu::context context = current;
    if (!cu::is_default(stream)) {
      return driver_.get_stream_context(stream, &context) == cu::success ? context : nullptr;
    }
    if (context == nullptr && driver_.release_primary_context != nullptr &&
        driver_.active_devices() == vector<int>{0} &&
        driver_.retain_primary_context(&context, 0) == cu::success) {
      driver_.release_primary_context(0);
    }
    return context;
  }

  [[nodiscard]] bool is_alive(const event_pair& pair) const {
    unsigned long long id = 0;
    if (!usable || pair.context_gone) return false;
    if (streams.watched || !pair.fingerprinted) return true;
    return fingerprint_of(pair.context) == pair.context_fingerprint &&
           driver_.get_context_id(pair.context, &id) == cu::success && id == pair.context_id;
  }

  void record_end(thread_state& me, event_pair& pair) {
    const errno_guard keep;
    const own_calls ours{me};
    cu::context current = nullptr;
    const bool is_harmless = pair.call == 0 || !would_hold_up_others(pair.context);
    if (is_harmless && usable && streams.is_as_it_was(pair.epoch, pair.stream, pair.context)) {
      pair.end_failed = driver_.record_event(pair.end, pair.stream) != cu::success;
    } else if (is_harmless && is_alive(pair) &&
               (!pair.fingerprinted || fingerprint_of(pair.stream) == pair.stream_fingerprint) &&
               driver_.get_context(&current) == cu::success) {
      const context_guard switched{driver_, current, pair.context};
      pair.end_failed = driver_.is_capturing(pair.stream) ||
                        driver_.record_event(pair.end, pair.stream) != cu::success;
    } else {
      pair.end_failed = true;
    }
    pair.state.store(step::ended, std::memory_order_release);
  }

  bool try_read(thread_state& me, event_pair& pair) {
    if (!pair.advance(step::recorded, step::in_hand)) return pair.state == step::free;
    float milliseconds = 0;
    const bool alive = is_alive(pair);
    // compute-sanitizer counts an early reading as an error, but not a query.
    cu::result outcome = alive && !streams.watched ? driver_.query_event(pair.end) : cu::success;
    if (alive && outcome == cu::success)
      outcome = driver_.get_elapsed_time(&milliseconds, pair.start, pair.end);
    if (outcome == cu::not_ready) {
      pair.state = step::recorded;
      return false;
    }
    std::uint8_t flags = alive && outcome == cu::success ? 0 : elapsed_note::unread;
    if (pair.resets != resets) flags |= elapsed_note::before_reset;
    const auto elapsed = std::llround(std::max(static_cast<double>(milliseconds), 0.0) * 1e6);
    if (pair.call != 0) {
      me.write(stamp(), elapsed_note{pair.call, elapsed, pair.site, flags});
    }
    ++pair.readings;
    pair.state = step::free;
    return true;
  }

  /// Reads the pair that has just gone to the back, and with it some that are next in turn. The
  /// thread does this itself: another would contend with its launches for the driver's lock.
  void read_oldest(thread_state& me, const ring<event_pair*>& pairs) {
    // Unread pairs are lost with their context, unless a callback gives warning.
    const std::size_t batch = streams.watched ? 16 : 0;
    if (pairs.size() < 4 * batch) return;
    const relaxed_capture_mode relaxed{driver_};
    bool passed = try_read(me, *pairs.back());
    for (sequence at = pairs.first(); passed && at < pairs.first() + batch; ++at) {
      passed = try_read(me, *pairs[at]);
    }
  }

  event_pair* acquire(thread_state& me, cu::context context, unsigned long long id) {
    ring<event_pair*>& pairs = ring_of(me, context);
    event_pair* pair = nullptr;
    if (!pairs.empty()) {
      // An outer scope's pair may stay open for good; a new pair at each turn would fill the pool.
      for (std::size_t left = pairs.size(); left > 0; --left) {
        pair = pairs.front();
        pairs.pop_front();
        pairs.push(pair);
        if (pair->state != step::open) break;
      }
      if (pair->state == step::recorded) read_oldest(me, pairs);
      if (pair->state != step::free) pair = nullptr;
    }
    if (pair == nullptr) pair = add_pair(me, pairs, context);
    if (pair == nullptr || (pair->context_id == id && !pair->context_gone)) return pair;
    // Events die with their context, so the old ones need no destroying.
    cu::context current = nullptr;
    driver_.get_context(&current);
    const context_guard switched{driver_, current, context};
    const bool made = driver_.create_event(&pair->start, 0) == cu::success &&
                      driver_.create_event(&pair->end, 0) == cu::success;
    pair->context_id = id;
    pair->context_gone = !made;
    return made ? pair : nullptr;
  }

  ring<event_pair*>& ring_of(thread_state& me, cu::context context) {
    for (event_ring& each : threads_[me].rings) {
      if (each.context == context) return each.pairs;
    }
    return threads_[me].rings.emplace_back(event_ring{context, {}}).pairs;
  }

  event_pair* add_pair(thread_state& me, ring<event_pair*>& pairs, cu::context context) {
    if (pairs.size() >= limit::event_pairs) {
      if (!is_first(warned_)) return nullptr;
      log_.warn("more than " + std::to_string(limit::event_pairs) +
                " scopes with a stream in flight on one thread: the rest have no elapsed time");
      return nullptr;
    }
    if (pairs_ == nullptr) me.listener.on_cuda_initialized(true);
    auto made = make_owned<event_pair>();
    made->context = context;
    made->context_gone = true;
    pairs.push(made.get());
    event_pair* pair = made.release();
    pair->next = pairs_;
    while (!pairs_.compare_exchange_weak(pair->next, pair)) {
    }
    return pair;
  }

  const driver_api& driver_;
  diagnostics& log_;
  queue_table queues_;
  std::atomic<event_pair*> pairs_{nullptr};
  per_thread<thread_events> threads_;
  std::atomic<cu::context> last_context_{nullptr};
  std::atomic<bool> warned_{false};
};

BUSYTIME_END_DETAIL
