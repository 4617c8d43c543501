// The figures straight from their definitions, with the whole run in view and no regard for speed.
#pragma once

#include <busytime/report/report.hpp>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "simulator.hpp"

namespace sim {

struct true_coverage {
  std::uint64_t operations = 0;
  nanoseconds busy = 0, sum = 0, gaps = 0;
};

struct true_waits {
  nanoseconds total = 0, host = 0, dependency = 0;
  nanoseconds crowded = 0;  ///< of the rest: something ran that kept the operation from starting
  nanoseconds held_up = 0;  ///< what another process added to these waits, at most
  std::int64_t count = 0;
};

struct true_work {
  std::vector<nanoseconds> durations;
  std::uint64_t bytes = 0;
};

/// Of one call, or of the calls of a path added up.
struct true_figures {
  true_coverage all;
  std::map<std::pair<int, std::uint32_t>, true_coverage> streams;  ///< by device and id
  std::map<int, true_coverage> devices;
  nanoseconds self_busy = 0, shared = 0, host = 0;
  true_waits gaps, delay;
  std::uint64_t calls = 0, partial_calls = 0, replayed_calls = 0;
  std::vector<nanoseconds> busy_per_call, latency_per_call;
  std::map<std::string, true_work> works;
};

struct true_account {
  nanoseconds kernels = 0, copies = 0, idle = 0;
  /// By cause, path and call, as if no wait had emptied the queue.
  std::map<std::tuple<busytime::idle_cause, std::string, std::string>, nanoseconds> idle_by;
};

/// What a ticket of the call must say.
true_figures model_call(const simulation& run, std::size_t call);

/// The rows that a report must have, by path.
std::map<std::string, true_figures> model_rows(const simulation& run);

/// All the work since the last reset, as if it were one call.
true_figures model_program(const simulation& run);

true_account model_account(const simulation& run, std::uint32_t device);

}  // namespace sim
