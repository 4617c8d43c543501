// Capture as a whole: everything that watches the program. Each part owns its locks.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "cupti/library/libraries.hpp"
#include "samplers/neighbours.hpp"
#include "samplers/sampler_set.hpp"
#include "scopes/nvtx_import.hpp"
#include "scopes/scope_recorder.hpp"
#include "session/dispatcher.hpp"

BUSYTIME_BEGIN_DETAIL

/// The driver has called our hook or injection library, which it does also in a cuInit that fails.
inline std::atomic<bool> saw_cuda_init{false};

struct capture {
  capture(capture_listener& owner, const cuda_libraries& loaded, const options& chosen)
      : listener{owner}, settings{chosen}, driver{loaded.driver}, api{loaded.api} {}

  /// `untraced` is why CUPTI is not to be used, or empty. With `may_defer`, CUPTI is left alone
  /// until cuInit.
  void start(const std::string& untraced, bool inside_cuinit, bool may_defer) {
    events.usable = driver.version != 0;
    samplers.choose(settings);
    scopes.window_range = trace.plan.window.setting.range;
    if (!untraced.empty()) return trace.trouble.set(untraced);
    // Inside cuInit, the driver can't be asked about contexts, and has none.
    const bool late = !inside_cuinit && driver.has_context();
    if (settings.memory) cupti.calls.memory.switch_on(defined, log, late);
    if (settings.lines) callbacks.lines = make_owned<line_watcher>(threads, state, defined, log);
    trace.start(callback_dispatcher::on_callback, &callbacks, late,
                may_defer && !driver.is_initialized());
  }

  /// cuInit may have failed, or not have called us.
  void check_start(thread_state& me) {
    if (state.stage() >= trace_stage::tracing || left_cuda) return;
    const errno_guard keep;
    if (events.init_error != cu::success) return trace.refuse(me, why_untraced());
    if (state.stage() != trace_stage::deferred || !driver.is_initialized()) return;
    trace.end_deferral(me);
  }

  /// CUPTI does not report the end of the cuInit in which it was subscribed to. Calling it again
  /// gives its result, and changes nothing. That can wait for another thread, so only queries ask.
  void look_for_failed_init(thread_state& me) {
    if (state.stage() != trace_stage::subscribed || !saw_cuda_init || left_cuda) return;
    if (events.init_error != cu::success || driver.is_initialized()) return;
    const own_calls ours{me};
    if (const cu::result error = driver.init(0); error != cu::success) events.no_device(error);
    check_start(me);
  }

  void reset(thread_state& me, std::uint8_t flags = 0) {
    ++events.resets;
    if (callbacks.lines) ++callbacks.lines->resets;
    events.skipped = events.crowded = false;
    cupti.activity.records.evictions = 0;
    cupti.kernels.names.reset();
    scopes.sites.reset();
    log.reset();
    me.write(stamp(), reset_note{flags});
  }

  void name_stream(thread_state& me, cu::stream stream, std::string_view name) {
    const std::string text{name.substr(0, limit::name_length)};
    if (text.empty()) return log.warn("name_stream was given a null or empty name");
    if (events.streams.is_destroyed(stream, "name_stream")) return;
    scopes.nvtx.name_stream(stream, text.c_str());
    if (!state.is_attached()) return;
    const std::uint64_t key = trace.while_unchanged(
        [&] { return state.has_cupti() ? cupti.calls.streams.key_of(me, stream) : 0; });
    if (key != 0) return defined.add(&batch::stream_names, {key, text});
    log.warn("stream \"" + text +
             "\" was not named: it has no context yet, is being captured, or CUPTI is detached");
  }

  /// Returns whether the analysis has new notes on other processes to read.
  bool look_for_neighbours(thread_state& me, nanoseconds fresh) {
    return state.is_tracing() && neighbours.look(me, fresh);
  }

  /// False if some are still missing.
  bool look_up_lines(nanoseconds patience, abi::wait_check gives_up = nullptr) {
    return !callbacks.lines || callbacks.lines->look_up(patience, gives_up);
  }

  /// Why there are no records, or no more; empty while there are.
  [[nodiscard]] std::string why_untraced() const {
    if (const cu::result error = events.init_error; error != cu::success) {
      return "no usable GPU (cuInit gave error " + std::to_string(error) + ')';
    }
    return trace.trouble.get();
  }

  capture_listener& listener;
  const options& settings;
  const driver_api driver;
  const cupti_api api;
  diagnostics log;
  definitions defined;
  session_state state;
  thread_registry threads{listener, log};
  event_pool events{driver, log};
  scope_recorder scopes{state, threads, events, defined, log};
  nvtx_importer importer{threads, scopes};
  tracer cupti{listener, driver, api, settings, state, threads, events, defined, log};
  session trace{listener, state, cupti, settings};
  callback_dispatcher callbacks{trace, state, cupti, threads};
  sampler_set samplers{listener, driver, api, threads, defined, trace};
  neighbour_watch neighbours{driver};
  std::atomic<bool> left_cuda{false};  ///< the process is exiting, and CUDA may be gone
};

BUSYTIME_END_DETAIL
