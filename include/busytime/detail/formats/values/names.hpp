// The names that reports give to enumerators and streams.
#pragma once

#include <string>

#include "../../../report/report.hpp"
#include "../../base/strings.hpp"
#include "numbers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline const char* name_of(source value) {
  return value == source::cupti ? "cupti" : value == source::events ? "events" : "none";
}

BUSYTIME_COLD const char* name_of(cause value) {
  switch (value) {
    case cause::host: return "host";
    case cause::dependency: return "dependency";
    case cause::contention: return "contention";
    case cause::launch: return "launch";
    case cause::other_process: return "other_process";
    default: return "other";
  }
}

inline constexpr std::size_t idle_cause_count =
    static_cast<std::size_t>(idle_cause::other_process) + 1;

BUSYTIME_COLD const char* name_of(idle_cause value) {
  switch (value) {
    case idle_cause::host: return "host";
    case idle_cause::synchronization: return "synchronization";
    case idle_cause::api_call: return "api_call";
    case idle_cause::launch: return "launch";
    case idle_cause::other_process: return "other_process";
    default: return "other";
  }
}

BUSYTIME_COLD const char* name_of(ordering value) {
  switch (value) {
    case ordering::stream: return "stream";
    case ordering::event: return "event";
    case ordering::default_stream: return "default_stream";
    case ordering::graph: return "graph";
    default: return "none";
  }
}

BUSYTIME_COLD const char* name_of(slice::type value) {
  switch (value) {
    case slice::type::kernel: return "kernel";
    case slice::type::copy: return "copy";
    case slice::type::memset: return "memset";
    default: return "wait";
  }
}

BUSYTIME_COLD const char* name_of(verdict value) {
  switch (value) {
    case verdict::memory: return "memory";
    case verdict::arithmetic: return "arithmetic";
    case verdict::tensor_cores: return "tensor_cores";
    case verdict::latency: return "latency";
    case verdict::too_small: return "too_small";
    default: return "mixed";
  }
}

/// "stream 13", or "stream 13 (copy)" where it has a name.
BUSYTIME_COLD std::string stream_label(const stream_id& stream) {
  if (stream.name) return concat({"stream ", count(stream.id), " (", *stream.name, ")"});
  return stream.id == 0 ? "other streams" : concat({"stream ", count(stream.id)});
}

}  // namespace output
BUSYTIME_END_DETAIL
