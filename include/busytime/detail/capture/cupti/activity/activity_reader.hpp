// CUPTI's activity records: the buffers that it fills, flushing them and reading them.
#pragma once

#include <atomic>
#include <optional>

#include "../../../base/containers/vector.hpp"
#include "../../../os/gate.hpp"
#include "../../session/session_state.hpp"
#include "../../threads/thread_registry.hpp"
#include "../guest_link.hpp"
#include "buffer_pool.hpp"
#include "cupti_clock.hpp"
#include "decoder.hpp"
#include "flush_guard.hpp"

BUSYTIME_BEGIN_DETAIL

class activity_reader {
 public:
  activity_reader(capture_listener& listener, const driver_api& driver, const cupti_api& api,
                  const session_state& state, thread_registry& threads, event_pool& events,
                  kernel_facts& kernels, definitions& defined, diagnostics& log)
      : records{driver, api, kernels, defined},
        listener_{listener},
        driver_{driver},
        api_{api},
        state_{state},
        threads_{threads},
        events_{events},
        log_{log} {}

  /// Precedes the first record.
  [[nodiscard]] cupti::result open(bool buffers_per_thread) {
    instance = this;
    buffers_per_thread_ = buffers_per_thread;
    buffers.prepare();
    bool stepped = false;
    const cupti::result outcome = clock_.measure(api_, stepped);
    return outcome != cupti::success ? outcome : api_.register_buffers(on_request, on_complete);
  }

  /// The same after CUPTI has been finalised.
  [[nodiscard]] cupti::result reopen() const {
    return api_.register_buffers(on_request, on_complete);
  }

  /// Asks for the buffers whose records are all finished, and makes each thread take a new one.
  void flush(thread_state& me, flush_need need) {
    const gate::pass allowed{users}, present{not_restarting};
    if (!allowed || !present || !state_.has_records()) return;
    if (has_dead_work && has_dead_work.exchange(false)) need = flush_need::forced;
    if (buffers.are_all_back() && !counts_unified_memory) return;
    if (need <= flush_need::routine && guests.is_here() && !is_due_beside_guest(need)) return;
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver_};
    const auto flush_all = [&] { flush_now(me, need == flush_need::forced); };
    buffers_per_thread_ ? launches_.keep_out(need, flush_all) : flush_all();
  }

  /// At the end of a guest's profile. Forcing costs us the records of running kernels, so they are
  /// given a moment to end.
  void flush_everything(thread_state& me) {
    constexpr nanoseconds patience = 250 * millisecond;
    for (const nanoseconds asked = now();; sleep_for(millisecond)) {
      const bool is_late = now() - asked > patience;
      flush(me, is_late ? flush_need::forced : flush_need::needed);
      if (is_late || buffers.in_use().since > asked) return;
    }
  }

  /// Adds what CUPTI has handed over to `into`, and returns the clocks' drift. One thread at a
  /// time.
  nanoseconds deliver(thread_state& me, batch& into) {
    const gate::pass present{not_restarting};
    if (!present) return drift_;
    into.delivered = now();
    const buffer_pool::reading reading{buffers};
    const vector<buffer_pool::filled>& filled = reading.collect(into.holds);
    const gate::pass allowed{users};
    // A launch during cuptiFinalize can leave a record, which points at a name that is gone.
    if (!allowed || !opened || (state_.is_tracing() && !state_.has_records())) return drift_;
    const own_calls ours{me};
    into.dropped += lost_in_flushes_.exchange(0);
    if (state_.has_records()) {
      bool stepped = false;
      clock_.measure(api_, stepped);
      if (stepped) ++buffers.clock_steps;
      std::size_t dropped = 0;
      if (api_.get_dropped(nullptr, 0, &dropped) == cupti::success) into.dropped += dropped;
    }
    for (const buffer_pool::filled& buffer : filled) {
      // Nothing tells on which side of a step each record was stamped.
      const bool across_step = buffer.used > 0 && buffer.clock_steps != buffers.clock_steps;
      records.decode(buffer, across_step ? std::nullopt : std::optional{clock_.offset()}, into);
      if (across_step) log_.report_loss("the system clock was set, so times around then are lost");
    }
    return drift_ = clock_.drift();
  }

  /// CUPTI is never called after this. Finalising it would synchronise every context.
  void close() {
    if (!users.shut())
      log_.warn_unless_locked("a thread was still inside CUPTI when tracing ended");
  }

  [[nodiscard]] bool has_records() const { return state_.has_records(); }

  void after_fork() { users.after_fork(); }

  gate users;           ///< of CUPTI, outside its callbacks
  gate not_restarting;  ///< shut while CUPTI is finalised and subscribed to again
  buffer_pool buffers;
  decoder records;
  std::atomic<std::uint64_t> flushes{0};
  std::atomic<bool> opened{false};  ///< records have been switched on
  std::atomic<bool> counts_unified_memory{false};
  /// After a fault, CUPTI waits for ever for the work that was in flight.
  std::atomic<bool> has_dead_work{false};

 private:
  /// CUPTI gives the buffer callbacks no argument of ours.
  static inline activity_reader* instance = nullptr;

  /// A guest's records of API calls are reserved where the `flush_guard` does not see it, so there
  /// are as few flushes as will do.
  bool is_due_beside_guest(flush_need need) {
    if (need == flush_need::spare || now() < next_beside_guest_) return false;
    next_beside_guest_ = now() + 200 * millisecond;
    return true;
  }

  void flush_now(thread_state& me, bool forced) {
    ++flushes;
    const bool fenced = buffers.in_use().fenced;
    if (fenced) events_.read_all(me);
    const nanoseconds time = now();
    if (fenced) buffers.before_flush(time);
    const cupti::result outcome = api_.flush(forced ? cupti::forced_flush : 0);
    buffers.release_returned();
    if (fenced) buffers.after_flush(time);
    if (forced) buffers.abandon(time);
    if (outcome != cupti::success) log_.warn(api_.describe("cuptiActivityFlushAll", outcome));
  }

  /// Whether a launch has put its record behind the others although the buffer was taken away.
  /// CUPTI clears each buffer, and a record begins with its kind.
  bool has_lost_record(const std::uint8_t* data, std::size_t size, std::size_t used) {
    const thread_state* owner = buffers_per_thread_ ? buffers.owner_of(data) : nullptr;
    if (owner == nullptr || owner == this_thread) return false;
    flush_guard::wait_for_reservation(owner->linux_id);
    if (used >= size || data[used] == 0) return false;
    ++lost_in_flushes_;
    return true;
  }

  static void on_request(std::uint8_t** data, std::size_t* size, std::size_t* most_records) {
    activity_reader& self = *instance;
    buffer_pool::filled given{nullptr, 0, 0};
    self.log_.guarded([&] {
      thread_state* me = self.threads_.current();
      const std::uint64_t so_far = self.flushes;
      static thread_local std::uint64_t flushes_at_request = UINT64_MAX;
      const bool filled_last = std::exchange(flushes_at_request, so_far) == so_far;
      given = self.buffers.request(self.buffers_per_thread_ ? me : nullptr,
                                   filled_last ? buffer_pool::large : buffer_pool::small);
    });
    if (given.data == nullptr) {
      self.log_.out_of_memory();
      given = self.buffers.scrap();
    }
    *data = given.data;
    *size = given.size;
    *most_records = 0;
  }

  static void on_complete(cu::context /*context*/, std::uint32_t /*stream*/, std::uint8_t* data,
                          std::size_t size, std::size_t used) {
    constexpr std::size_t many = 8 * buffer_pool::large;
    activity_reader& self = *instance;
    self.log_.guarded([&] { guests.show(data, used); });
    self.log_.guarded([&] {
      const bool is_spoilt = self.has_lost_record(data, size, used);
      if (self.buffers.complete(data, used, is_spoilt, guests.left_at()) >= many) {
        self.listener_.on_backlog(false);
      }
    });
  }

  capture_listener& listener_;
  const driver_api& driver_;
  const cupti_api& api_;
  const session_state& state_;
  thread_registry& threads_;
  event_pool& events_;
  diagnostics& log_;
  flush_guard launches_;
  cupti_clock clock_;
  std::atomic<std::uint64_t> lost_in_flushes_{0};
  std::atomic<nanoseconds> next_beside_guest_{0};
  nanoseconds drift_ = 0;
  bool buffers_per_thread_ = false;
};

BUSYTIME_END_DETAIL
