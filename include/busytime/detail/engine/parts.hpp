// The parts of an engine, and what its reader, worker and life cycle all need to know.
#pragma once

#include <atomic>
#include <string>

#include "../../options.hpp"
#include "../capture/cupti/tracer.hpp"
#include "../capture/scopes/nvtx_import.hpp"
#include "../capture/scopes/scopes.hpp"
#include "feed.hpp"

BUSYTIME_BEGIN_DETAIL

struct engine_parts {
  explicit engine_parts(capture_host& owner) : host{owner} {}

  void reset(thread_state& me) {
    ++events.resets;
    cupti.records.evictions = 0;
    cupti.clock_stepped = false;
    me.write(note_kind::reset, stamp());
  }

  capture_host& host;
  driver_api driver{};
  definitions out;
  thread_registry threads{host, out};
  event_pool events{driver, out};
  scope_keeper scopes{threads, events, out};
  nvtx_importer importer{threads, scopes};
  tracer cupti{host, driver, threads, events, out};
  feed feeder{threads, cupti, out};

  options settings;      ///< `report` may change, under `out.mutex`
  std::string untraced;  ///< why CUPTI was not subscribed to
  std::atomic<double> timeout_ms{0};
  std::atomic<bool> short_of_memory{false};
  std::atomic<bool> left_cuda{false};  ///< the process is exiting, and CUDA may be gone
};

BUSYTIME_END_DETAIL
