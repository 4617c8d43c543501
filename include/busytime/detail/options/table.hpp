// The one list of options. The environment's reader, the flags and help of the tools, Python's
// `start`, the C struct's conversion and the way into the engine all follow from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

#include "../../busytime.h"
#include "../../options.hpp"
#include "../abi/table.hpp"

BUSYTIME_BEGIN_DETAIL

/// What a tool sets that injects busytime into a program. These come only from the environment.
struct injection_options {
  /// The library that CUDA and NVTX load. It starts the engine from cuInit, hands it the NVTX
  /// ranges, asks for reports while the program runs, and sees to `_exit`.
  std::string library;
  /// It is created if a report can't be written.
  std::string failure_file;
  /// It exists once a child uses CUDA. The main process then reports only if it has work too.
  std::string child_file;
  /// Any other process is a child, which reports only if it has work, and to a file of its own.
  std::uint32_t main_process = 0;
  bool follows_autograd = false;
  bool skips_trivial_calls = false;
  bool all_api = false;

  [[nodiscard]] bool is_on() const { return !library.empty(); }
  [[nodiscard]] bool times_trivial_calls() const { return all_api || !skips_trivial_calls; }
};

struct option_values {
  options asked;
  injection_options injected;
};

struct option {
  enum types : std::uint8_t { boolean, count, milliseconds, choice, text };
  /// The parts of a tool's help, in their order.
  enum topics : std::uint8_t { general, text_report, while_running, cheaper, deeper, hidden };
  enum rules : std::uint8_t {
    plain,
    live,        ///< it can change after the start
    positive,    ///< a count that is not 0
    window,      ///< a text that `window_setting` can parse
    percentage,  ///< a text that `share_of` can parse
    variant,     ///< a boolean that shares another's variable, and is true only for its word
  };

  struct {
    const char* name;
    types type;
    std::size_t offset;    ///< in `option_values`
    std::size_t c_offset;  ///< in `busytime_options`; 0 if it is not there
  } place;
  const char* variable;
  topics topic;
  const char* flag = nullptr;  ///< one that begins with "no-" switches the option off
  /// The words of a choice; a word that a boolean takes besides 1; or else a name for the help.
  const char* values = "";
  const char* help = "";
  rules rule = plain;
};

template <class Member>
inline constexpr option::types option_type =
    std::is_same_v<Member, bool>            ? option::boolean
    : std::is_same_v<Member, std::uint32_t> ? option::count
    : std::is_same_v<Member, duration>      ? option::milliseconds
    : std::is_enum_v<Member>                ? option::choice
                                            : option::text;

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define BUSYTIME_PLACE(name, member, c_offset) \
  {name, option_type<decltype(option_values::member)>, offsetof(option_values, member), c_offset}
#define BUSYTIME_C_NAME(name, c_name) \
  BUSYTIME_PLACE(#name, asked.name, offsetof(busytime_options, c_name))
#define BUSYTIME_OPTION(name) BUSYTIME_C_NAME(name, name)
#define BUSYTIME_TEXT_OPTION(name) BUSYTIME_PLACE("text." #name, asked.text.name, 0)
#define BUSYTIME_INJECTED(name) BUSYTIME_PLACE("injected." #name, injected.name, 0)
// NOLINTEND(bugprone-macro-parentheses)

inline constexpr option option_table[] = {
  {BUSYTIME_OPTION(report), "BUSYTIME_REPORT", option::general, "output", "FILE",
   "also write the report to FILE; may be repeated. The ending picks the format. %p stands for "
   "the process id, %r for the MPI rank and %h for the host", option::live},
  {BUSYTIME_OPTION(window), "BUSYTIME_WINDOW", option::general, "window", "WHEN",
   "measure only a part of the run, to leave out warm-up: 'profiler' from cudaProfilerStart to "
   "cudaProfilerStop, 'range:NAME' inside the NVTX ranges or scopes of that name, or "
   "'after:SECONDS' from that long after the first CUDA or NVTX call", option::window},
  {BUSYTIME_OPTION(import_nvtx), "BUSYTIME_NVTX", option::general, "no-nvtx", "import",
   "do not take NVTX ranges as scopes"},
  {BUSYTIME_OPTION(arguments), "BUSYTIME_ARGUMENTS", option::general, "arguments", "",
   "put the program's arguments, which may hold secrets, into the reports"},
  {BUSYTIME_OPTION(record), "BUSYTIME_RECORD", option::general, "record", "FILE",
   "write the raw records to FILE, for busytime-report"},
  {BUSYTIME_OPTION(mode), "BUSYTIME", option::general, "mode", "on|events|off",
   "with 'events', leave CUPTI to another tool"},
  {BUSYTIME_OPTION(cupti), "BUSYTIME_CUPTI", option::general, "cupti", "FILE",
   "load this CUPTI library, and do not search for one"},
  {BUSYTIME_C_NAME(timeout, timeout_ms), "BUSYTIME_TIMEOUT_MS", option::general, "timeout-ms", "N",
   "wait at most N ms for unfinished work", option::live},

  {BUSYTIME_TEXT_OPTION(full), "BUSYTIME_FULL", option::text_report, "full", "",
   "fold and cut nothing"},
  {BUSYTIME_TEXT_OPTION(depth), "BUSYTIME_DEPTH", option::text_report, "depth", "N",
   "show N levels of scopes"},
  {BUSYTIME_TEXT_OPTION(filter), "BUSYTIME_FILTER", option::text_report, "filter", "TEXT",
   "show only the scopes whose path holds TEXT"},
  {BUSYTIME_TEXT_OPTION(domain), "BUSYTIME_DOMAIN", option::text_report, "domain", "NAME",
   "show only the ranges of that NVTX domain"},

  {BUSYTIME_OPTION(every_ms), "BUSYTIME_EVERY_MS", option::while_running, "every-ms", "N",
   "also write the files every N ms"},
  {BUSYTIME_OPTION(slow_calls), "BUSYTIME_SLOW_CALLS", option::while_running, "slow-calls",
   "FOLDER", "write the timeline and causes of each call that is far slower than usual to FOLDER"},

  {BUSYTIME_OPTION(budget), "BUSYTIME_BUDGET", option::cheaper, "budget", "N%",
   "trace only as much of the time as fits into this slowdown, and estimate the rest",
   option::percentage},
  {BUSYTIME_OPTION(api), "BUSYTIME_API", option::cheaper, "no-api", "all",
   "do not time CUDA API calls, which makes launches cheaper"},
  {BUSYTIME_OPTION(lines), "BUSYTIME_LINES", option::cheaper, "no-lines", "",
   "take no stacks, and so name no source lines"},
  {BUSYTIME_OPTION(sample), "BUSYTIME_SAMPLE", option::cheaper, "sample", "N",
   "measure one turn of 100 ms in N", option::positive},
  {BUSYTIME_OPTION(detach), "BUSYTIME_DETACH", option::cheaper, "detach", "records",
   "let CUPTI go between those turns, or only disable its records"},
  {BUSYTIME_OPTION(detach_records), "BUSYTIME_DETACH", option::cheaper, nullptr, "records",
   "", option::variant},
  {BUSYTIME_C_NAME(graphs, whole_graphs), "BUSYTIME_GRAPHS", option::cheaper, "graphs",
   "nodes|whole", "trace CUDA graphs by their nodes (the default) or whole"},

  {BUSYTIME_INJECTED(all_api), "BUSYTIME_API", option::deeper, "all-api", "all",
   "also time trivial calls such as cudaGetDevice", option::variant},
  {BUSYTIME_OPTION(timeline), "BUSYTIME_TIMELINE", option::deeper, "timeline", "",
   "keep the latest activity, as a .trace.json file does"},
  {BUSYTIME_OPTION(unified_memory), "BUSYTIME_UNIFIED_MEMORY", option::deeper, "unified-memory", "",
   "count page faults and migrations"},
  {BUSYTIME_OPTION(counters), "BUSYTIME_COUNTERS", option::deeper, "counters", "",
   "sample the GPU's hardware counters"},
  {BUSYTIME_OPTION(counters_interval_us), "BUSYTIME_COUNTERS_INTERVAL_US", option::deeper,
   "counters-interval-us", "N", "the same, with one sample per N us"},
  {BUSYTIME_OPTION(energy), "BUSYTIME_ENERGY", option::deeper, "energy", "",
   "sample energy, the SM clock and throttling"},
  {BUSYTIME_OPTION(memory), "BUSYTIME_MEMORY", option::deeper, "memory", "",
   "count allocations of device memory"},
  {BUSYTIME_OPTION(host), "BUSYTIME_HOST", option::deeper, "host", "",
   "sample what the launching threads do in host gaps"},

  // The release is in the name, as a library can serve only an engine of its own.
  {BUSYTIME_INJECTED(library), "BUSYTIME_INJECTION_" BUSYTIME_RELEASE_TEXT, option::hidden},
  {BUSYTIME_INJECTED(failure_file), "BUSYTIME_FAILURE_FILE", option::hidden},
  {BUSYTIME_INJECTED(child_file), "BUSYTIME_CHILD_FILE", option::hidden},
  {BUSYTIME_INJECTED(main_process), "BUSYTIME_MAIN_PROCESS", option::hidden},
  {BUSYTIME_INJECTED(follows_autograd), "BUSYTIME_FOLLOW_AUTOGRAD", option::hidden},
  {BUSYTIME_INJECTED(skips_trivial_calls), "BUSYTIME_SKIP_TRIVIAL_CALLS", option::hidden},
};
// clang-format on

#undef BUSYTIME_PLACE
#undef BUSYTIME_C_NAME
#undef BUSYTIME_OPTION
#undef BUSYTIME_TEXT_OPTION
#undef BUSYTIME_INJECTED

inline const option* find_option(const char* name) {
  for (const option& row : option_table) {
    if (std::strcmp(row.place.name, name) == 0) return &row;
  }
  return nullptr;
}

inline bool is_injected(const option& row) {
  return row.place.offset >= offsetof(option_values, injected);
}

/// A text stays in `from`.
inline abi::setting load(const option& row, const option_values& from) {
  const void* member = reinterpret_cast<const char*>(&from) + row.place.offset;
  abi::setting value{row.place.name, {"", 0}, 0};
  switch (row.place.type) {
    case option::boolean:
    case option::choice: value.number = *static_cast<const unsigned char*>(member); break;
    case option::count: value.number = *static_cast<const std::uint32_t*>(member); break;
    case option::milliseconds: value.number = static_cast<const duration*>(member)->count(); break;
    case option::text:
      const auto& text = *static_cast<const std::string*>(member);
      value.letters = {text.data(), text.size()};
  }
  return value;
}

/// A number must be one that the member can hold.
inline void store(const option& row, abi::setting value, option_values& to) {
  void* member = reinterpret_cast<char*>(&to) + row.place.offset;
  switch (row.place.type) {
    case option::boolean: *static_cast<bool*>(member) = value.number != 0; break;
    case option::choice:
      *static_cast<unsigned char*>(member) = static_cast<unsigned char>(value.number);
      break;
    case option::count:
      *static_cast<std::uint32_t*>(member) = static_cast<std::uint32_t>(value.number);
      break;
    case option::milliseconds: *static_cast<duration*>(member) = duration{value.number}; break;
    case option::text:
      static_cast<std::string*>(member)->assign(value.letters.data, value.letters.length);
  }
}

/// Options on their way to the engine, as names and values. A null name ends the list.
struct setting_list {
  explicit setting_list(const option_values& from) {
    abi::setting* next = items;
    for (const option& row : option_table) {
      if (!is_injected(row)) *next++ = load(row, from);
    }
  }

  abi::setting items[sizeof option_table / sizeof(option) + 1]{};
};

inline options options_of(const abi::setting* list) {
  option_values values;
  for (; list->name != nullptr; ++list) {
    if (const option* row = find_option(list->name)) store(*row, *list, values);
  }
  return values.asked;
}

BUSYTIME_END_DETAIL
