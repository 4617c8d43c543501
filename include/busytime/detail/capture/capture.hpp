// Capture as a whole: everything that watches the program. Each part owns its locks.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "cupti/library/libraries.hpp"
#include "cupti/tracer.hpp"
#include "samplers/neighbours.hpp"
#include "samplers/sampler_set.hpp"
#include "scopes/nvtx_import.hpp"
#include "scopes/scope_recorder.hpp"

BUSYTIME_BEGIN_DETAIL

struct capture {
  capture(capture_host& owner, const cuda_libraries& loaded)
      : host{owner}, driver{loaded.driver}, api{loaded.api} {}

  void reset(thread_state& me, std::uint8_t flags = 0) {
    ++events.resets;
    events.skipped = events.crowded = false;
    cupti.activity.records.evictions = 0;
    cupti.kernels.names.reset();
    scopes.sites.reset();
    log.reset();
    me.write(note_kind::reset, stamp(), 0, 0, 0, flags);
  }

  void name_stream(thread_state& me, cu::stream stream, std::string_view name) {
    const std::string text{name.substr(0, limit::name_length)};
    if (text.empty()) return log.warn("name_stream was given a null or empty name");
    if (events.is_destroyed(stream, "name_stream")) return;
    scopes.nvtx.name_stream(stream, text.c_str());
    if (!cupti.is_attached()) return;
    const std::uint64_t key = cupti.between_restarts(
        [&] { return cupti.is_attached() ? cupti.calls.streams.key_of(me, stream) : 0; });
    if (key != 0) return defined.add(&batch::stream_names, {key, text});
    log.warn("stream \"" + text + "\" was not named: it has no context yet, or is being captured");
  }

  /// Returns whether the analysis has new notes on other processes to read.
  bool look_for_neighbours(thread_state& me, nanoseconds fresh) {
    return cupti.stage() == trace_stage::tracing && !cupti.records_switches() &&
           neighbours.look(me, fresh);
  }

  /// Why there are no records, or no more; empty while there are.
  [[nodiscard]] std::string why_untraced() const {
    if (const cu::result error = events.init_error; error != cu::success) {
      return "no usable GPU (cuInit gave error " + std::to_string(error) + ')';
    }
    return cupti.trouble.get();
  }

  capture_host& host;
  const driver_api driver;
  const cupti_api api;
  diagnostics log;
  definitions defined;
  thread_registry threads{host, log};
  event_pool events{driver, log};
  scope_recorder scopes{threads, events, defined, log};
  nvtx_importer importer{threads, scopes};
  tracer cupti{host, driver, api, threads, events, defined, log};
  sampler_set samplers{host, driver, api, threads, defined, cupti};
  neighbour_watch neighbours{driver};
  std::atomic<bool> left_cuda{false};  ///< the process is exiting, and CUDA may be gone
};

BUSYTIME_END_DETAIL
