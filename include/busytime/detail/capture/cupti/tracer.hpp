// The CUPTI subscriber: attaching, switching on and off, flushing and handing over records.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "../../../options.hpp"
#include "../../os/gate.hpp"
#include "../threads/threads.hpp"
#include "buffers.hpp"
#include "call_watcher.hpp"
#include "cupti_api.hpp"
#include "cupti_clock.hpp"
#include "decoder.hpp"
#include "subscription.hpp"

BUSYTIME_BEGIN_DETAIL

class tracer {
 public:
  enum class stage : std::uint8_t {
    absent,      ///< never subscribed
    subscribed,  ///< waiting for the program to initialise CUDA
    tracing,
    refused,  ///< tracing could not be switched on
    ended,    ///< by a fatal error, a fork or the exit
  };

  tracer(capture_host& host, const driver_api& driver, thread_registry& threads, event_pool& events,
         definitions& out)
      : calls{driver, api, events, buffers},
        records{driver, api, out},
        host_{host},
        driver_{driver},
        threads_{threads},
        events_{events},
        out_{out} {}

  /// Returns why CUPTI can't be had, or nothing. After a refusal, CUPTI is not called again.
  std::string subscribe(const options& settings) {
    if (const std::string tool = other_tool(); !tool.empty()) return "CUPTI is left to " + tool;
    if (std::string why = api.load(settings.cupti, driver_.version); !why.empty()) return why;
    if (asked_.is_too_late(driver_)) {
      return "CUPTI 12 is not safe to start after CUDA: call busytime::start() before the first "
             "CUDA call, or use CUPTI 13";
    }
    instance = this;
    wants_paging_ = settings.unified_memory;
    std::string why = asked_.open(on_callback, this, out_, settings.api);
    if (why.empty()) stage_ = stage::subscribed;
    return why;
  }

  /// Switches the records on, once CUDA is initialised: earlier, CUPTI might choose the devices.
  void begin(thread_state& me) {
    const lock held{control};
    if (stage_ != stage::subscribed) return;
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver_};
    buffers.prepare();
    buffers_a_thread_ = asked_.give_threads_buffers();
    cupti::result outcome = asked_.place_times();
    if (outcome == cupti::success) outcome = api.register_buffers(lend_buffer, return_buffer);
    if (outcome == cupti::success) outcome = asked_.enable_records();
    bool stepped = false;
    if (outcome == cupti::success) outcome = clock_.measure(api, stepped);
    if (outcome != cupti::success) {
      return stop(me, stage::refused, api.describe("switching on CUPTI's records", outcome));
    }
    if (wants_paging_) {
      std::string why = asked_.count_paging(driver_);
      counts_paging = why.empty();
      const lock telling{out_.mutex};
      paging_trouble_ = std::move(why);
    }
    stage_ = stage::tracing;
    events_.watched = true;
    host_.cuda_came_up(false);
  }

  /// A pause begins with its note alone; see `stop_listening`. The caller holds `control`.
  void observe(thread_state& me, bool on) {
    if (observing_ == on) return;
    observing_ = on;
    if (on) listening_ = true;
    me.write(on ? note_kind::resume : note_kind::pause, stamp(), 0, 0, 0, flag::listening);
  }

  /// Whether a pause has begun but launches are still noted. With conditional graphs that goes on,
  /// as the record of a body can only be placed if every launch is known.
  [[nodiscard]] bool is_winding_down() const {
    return !observing_ && listening_ && is_attached() && !calls.graphs.conditionals_in_use;
  }

  /// Makes a pause cheaper, once the observed launches have their records. CUPTI is not told; see
  /// `subscription`. The caller holds `control`.
  void stop_listening(thread_state& me) {
    if (!is_winding_down()) return;
    listening_ = false;
    me.write(note_kind::pause, stamp());
  }

  /// Asks for the buffers whose records are all finished, and makes each thread take a new one.
  /// A forced flush also hands over running kernels, whose real records then never come.
  void flush(thread_state& me, bool forced = false) {
    const gate::pass allowed{users_};
    if (!allowed || stage_ != stage::tracing) return;
    const buffer_pool::debt debt = buffers.outstanding();
    if (debt.since == never && !counts_paging) return;
    ++flushes;
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver_};
    if (debt.fenced) events_.read_all(me);
    const nanoseconds time = now();
    if (debt.fenced) buffers.before_flush(time);
    const cupti::result outcome = api.flush(forced ? cupti::forced_flush : 0);
    if (debt.fenced) buffers.after_flush(time);
    if (forced) buffers.write_off(time);
    if (outcome != cupti::success) out_.warn(api.describe("cuptiActivityFlushAll", outcome));
  }

  /// Adds what CUPTI has handed over to `into`. One thread at a time.
  void deliver(thread_state& me, batch& into) {
    into.delivered = now();
    const buffer_pool::reading reading{buffers};
    const std::vector<buffer_pool::filled>& filled = reading.collect(into.holds);
    const gate::pass allowed{users_};
    if (!allowed) return;
    const own_calls ours{me};
    bool stepped = false;
    if (stage_ == stage::tracing) {
      if (!filled.empty()) clock_.measure(api, stepped);
      std::size_t dropped = 0;
      if (api.get_dropped(nullptr, 0, &dropped) == cupti::success) into.dropped += dropped;
    }
    for (const buffer_pool::filled& buffer : filled) records.decode(buffer, clock_.offset(), into);
    if (!stepped) return;
    // Nothing tells on which side of the step each record was stamped.
    for (operation_record& operation : into.operations) operation.start = operation.end = 0;
    clock_stepped = true;
  }

  /// CUPTI is never called after this. It is not finalised, which would synchronise every context.
  void abandon() {
    users_.shut();
    if (!is_attached()) return;
    abandoned_ = true;
    stage_ = stage::ended;
  }

  /// The same, where calls are still to come and must be marked as unmeasured.
  void end(thread_state& me, const char* why) {
    users_.shut();
    if (is_attached()) stop(me, stage_ == stage::tracing ? stage::ended : stage::refused, why);
  }

  void after_fork() {
    users_.after_fork();
    new (&control) std::mutex;
  }

  [[nodiscard]] stage current_stage() const { return stage_; }
  [[nodiscard]] bool is_attached() const {
    const stage now_at = stage_;
    return now_at == stage::subscribed || now_at == stage::tracing;
  }

  /// Why tracing was refused or ended; why paging is not counted.
  std::string trouble() {
    const lock held{out_.mutex};
    return trouble_;
  }
  std::string paging_trouble() {
    const lock held{out_.mutex};
    return paging_trouble_;
  }

  cupti_api api{};
  buffer_pool buffers;
  call_watcher calls;
  decoder records;
  std::mutex control;
  std::atomic<std::uint64_t> flushes{0};
  std::atomic<bool> counts_paging{false}, clock_stepped{false};

 private:
  /// CUPTI gives the buffer callbacks no argument of ours.
  static inline tracer* instance = nullptr;

  static void on_callback(void* self, cupti::domain domain, std::uint32_t id, const void* data) {
    auto& owner = *static_cast<tracer*>(self);
    thread_state* me = owner.threads_.current();
    if (me == nullptr || (me->in_own_call && domain != cupti::state)) return;
    guarded(owner.host_, [&] {
      if (domain == cupti::driver_api && id < call_watcher::most_calls) {
        owner.take_driver_call(*me, id, *static_cast<const cupti::api_call*>(data));
      } else {
        owner.take_other(*me, domain, id, data);
      }
    });
  }

  void take_driver_call(thread_state& me, std::uint32_t id, const cupti::api_call& call) {
    const call_role role = calls.driver_calls[id].role;
    if (call.is_exit != 0) {
      if (std::exchange(me.entered_call, 0) == id)
        calls.leave_driver(me, calls.driver_calls[id], call);
      return;
    }
    stage at = stage_.load(std::memory_order_relaxed);
    if (at == stage::subscribed && (call.context != nullptr || cuda_initialized_)) {
      begin(me);
      at = stage_;  // after a refusal, this call must not wait for a record
    }
    if (at == stage::ended && calls.driver_calls[id].flags != 0 && abandoned_.exchange(false)) {
      stop(me, stage::ended, "work was launched after tracing had ended for the process's exit");
    }
    if (at > stage::tracing && role < call_role::stream_destroy) return;
    if (role < call_role::initialize && !listening_.load(std::memory_order_relaxed)) return;
    calls.enter_driver(me, calls.driver_calls[id], call);
    me.entered_call = id;
  }

  [[gnu::noinline]] void take_other(thread_state& me, cupti::domain domain, std::uint32_t id,
                                    const void* data) {
    if (domain == cupti::runtime_api && id < call_watcher::most_calls) {
      calls.take_runtime_call(me, calls.runtime_calls[id],
                              *static_cast<const cupti::api_call*>(data));
    } else if (domain == cupti::resource) {
      take_resource(me, id, static_cast<const cupti::resource_data*>(data));
    } else if (domain == cupti::state && id == cupti::fatal_error) {
      const char* message = static_cast<const cupti::state_data*>(data)->message;
      stop(me, stage::ended,
           std::string{"CUPTI detached itself after a fatal error: "} +
               (message != nullptr ? message : "no message"));
    }
  }

  void take_resource(thread_state& me, std::uint32_t id, const cupti::resource_data* data) {
    switch (id) {
      case cupti::cuda_initialized: cuda_initialized_ = true; break;
      case cupti::context_created: me.made_context = true; break;
      case cupti::module_loaded: me.loaded_module = true; break;
      case cupti::context_destroyed:
        events_.context_ending(data->context);
        calls.streams.forget();
        break;
      default: calls.graphs.take(me, id, *static_cast<const cupti::graph_data*>(data->descriptor));
    }
  }

  static void lend_buffer(std::uint8_t** data, std::size_t* size, std::size_t* most_records) {
    tracer& owner = *instance;
    buffer_pool::filled lent{nullptr, 0, 0};
    guarded(owner.host_, [&] {
      thread_state* me = owner.threads_.current();
      const std::uint64_t so_far = owner.flushes;
      const bool filled_last =
          me != nullptr && std::exchange(me->flushes_at_loan, so_far) == so_far;
      lent = owner.buffers.lend(owner.buffers_a_thread_ ? me : nullptr,
                                filled_last ? buffer_pool::large : buffer_pool::small);
    });
    if (lent.data == nullptr) owner.host_.out_of_memory();
    *data = lent.data;
    *size = lent.size;
    *most_records = 0;
  }

  static void return_buffer(cu::context /*context*/, std::uint32_t /*stream*/, std::uint8_t* data,
                            std::size_t /*size*/, std::size_t used) {
    constexpr std::size_t many = 8 * buffer_pool::large;
    tracer& owner = *instance;
    guarded(owner.host_, [&] {
      if (owner.buffers.take_back(data, used) >= many) owner.host_.take_notes(false);
    });
  }

  void stop(thread_state& me, stage last, const std::string& why) {
    stage_ = last;
    events_.watched = false;
    buffers.write_off(never);
    me.write(note_kind::tracing_lost, stamp());
    const lock held{out_.mutex};
    trouble_ = why;
  }

  capture_host& host_;
  const driver_api& driver_;
  thread_registry& threads_;
  event_pool& events_;
  definitions& out_;

  subscription asked_{api, calls};
  std::atomic<stage> stage_{stage::absent};
  std::atomic<bool> cuda_initialized_{false}, abandoned_{false};
  gate users_;
  std::atomic<bool> observing_{true}, listening_{true};
  bool buffers_a_thread_ = false, wants_paging_ = false;
  std::string trouble_, paging_trouble_ = "CUDA has not been used";

  cupti_clock clock_;
};

BUSYTIME_END_DETAIL
