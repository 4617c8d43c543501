#pragma once

#include <cstdint>
#include <string>

#include "measurement.hpp"

BUSYTIME_BEGIN

enum class mode : std::uint8_t {
  on,      ///< CUPTI, events and NVTX, as far as each is available
  events,  ///< events and NVTX only; CUPTI is left to another tool
  off,     ///< nothing
};

/// How the replays of CUDA graphs are traced.
enum class graph_tracing : std::uint8_t {
  nodes,  ///< one record per node
  whole,  ///< one record per replay, which includes the gaps between its nodes
};

/// What the text report shows. By default it is about one screen, whatever the program.
struct text_options {
  /// BUSYTIME_FULL=1: fold and cut nothing.
  bool full = false;
  /// BUSYTIME_DEPTH=N: show N levels of scopes; 0 for all.
  std::uint32_t depth = 0;
  /// BUSYTIME_FILTER=text: show only the scopes whose path holds this text, with their ancestors.
  std::string filter;
  /// BUSYTIME_DOMAIN=name: show only the ranges of this NVTX domain, with their ancestors.
  std::string domain;
};

/// Settings for `start`. Each has a twin in the environment, and the environment wins.
struct options {
  /// BUSYTIME=on|events|off
  busytime::mode mode = busytime::mode::on;
  /// BUSYTIME_REPORT: where to report at exit, a comma-separated list of `stderr`, `stdout` and
  /// paths. `%p` stands for the process id, `%r` for the MPI rank and `%h` for the host.
  std::string report;
  /// BUSYTIME_TIMEOUT_MS: how long `ticket::get` and `collect` wait.
  duration timeout{10000};
  /// BUSYTIME_NVTX=import: take the program's own NVTX ranges as scopes.
  bool import_nvtx = false;
  /// BUSYTIME_API=1: time CUDA API calls.
  bool api = false;
  /// BUSYTIME_UNIFIED_MEMORY=1: count page faults and migrations.
  bool unified_memory = false;
  /// BUSYTIME_TIMELINE=1: keep the latest activity for a `.trace.json` file. Naming such a file
  /// in `report` turns it on.
  bool timeline = false;
  /// BUSYTIME_SAMPLE=N: measure one turn of 100 ms in N.
  std::uint32_t sample = 1;
  /// BUSYTIME_CUPTI: the CUPTI library to load, in place of searching for one.
  std::string cupti;
  /// BUSYTIME_RECORD: a file that receives the raw records, for `replay`.
  std::string record;
  /// BUSYTIME_WINDOW: measure only `profiler` (cudaProfilerStart to cudaProfilerStop), `range:NAME`
  /// or `after:SECONDS`.
  std::string window;
  /// For the text among the reports at exit.
  text_options text;
  /// BUSYTIME_EVERY_MS=N: also write the files of `report` every N ms; 0 for only at exit.
  std::uint32_t every_ms = 0;
  /// BUSYTIME_GRAPHS=nodes|whole
  graph_tracing graphs = graph_tracing::nodes;
  /// BUSYTIME_DETACH=1: let CUPTI go in untraced turns and in a pause.
  bool detach = false;
  /// BUSYTIME_COUNTERS=1: sample the GPU's hardware counters.
  bool counters = false;
  /// BUSYTIME_COUNTERS_INTERVAL_US=N: the length of one sample of the counters; 0 for the default.
  std::uint32_t counters_interval_us = 0;
  /// BUSYTIME_ENERGY=1: sample energy, the SM clock and throttling.
  bool energy = false;
  /// BUSYTIME_MEMORY=1: count allocations of device memory.
  bool memory = false;
  /// BUSYTIME_HOST=1: sample what the launching threads do in host gaps.
  bool host = false;
  /// BUSYTIME_DETACH=records: as `detach`, but only disable CUPTI's records, and never finalise it.
  bool detach_records = false;
  /// BUSYTIME_ARGUMENTS=1: put the program's arguments, which may hold secrets, into reports.
  bool arguments = false;
  /// BUSYTIME_BUDGET: a slowdown such as "2%". Only as much of the time is traced as fits into it.
  std::string budget;
  /// BUSYTIME_SLOW_CALLS: a folder, in which a call far slower than usual leaves its evidence.
  std::string slow_calls;
  /// BUSYTIME_LINES=1: sample stacks, so that reports name the lines of the source.
  bool lines = false;
};

BUSYTIME_END
