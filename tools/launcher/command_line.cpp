#include "command_line.hpp"

#include <getopt.h>
#include <unistd.h>

#include <busytime/detail/engine/settings.hpp>
#include <busytime/detail/formats/formats.hpp>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <functional>
#include <stdexcept>

#include "markers.hpp"

namespace launcher {
namespace {

namespace fs = std::filesystem;
namespace output = busytime::detail::output;

constexpr const char* usage = R"(Usage: busytime-run [options] program [arguments]
       busytime-run --report-now PID [--live] [--quiet]

Runs a CUDA program and, at its exit, prints how long its kernels, copies and API calls took.
The program's NVTX ranges become scopes.

  -o, --output FILE   also write the report to FILE; may be repeated. The ending picks the
                      format. %p stands for the process id, %r for the MPI rank and %h
                      for the host
  -q, --quiet         write only the files, and not the text on stderr
  --window WHEN       measure only a part of the run, to leave out warm-up:
                        profiler       from cudaProfilerStart to cudaProfilerStop
                        range:NAME     inside the NVTX ranges or scopes of that name
                        after:SECONDS  from that long after the first CUDA or NVTX call
  --full              fold and cut nothing in the text
  --depth N           show N levels of scopes in the text
  --filter TEXT       show only the scopes whose path holds TEXT
  --domain NAME       show only the ranges of that NVTX domain
  --no-api            do not time CUDA API calls, which makes launches cheaper
  --all-api           also time trivial calls such as cudaGetDevice, which costs more
  --no-nvtx           do not take NVTX ranges as scopes
  --arguments         put the program's arguments, which may hold secrets, into the reports
  --unified-memory    count page faults and migrations
  -h, --help          show this text
  --version           show the version

While the job runs:
  --every-ms N        also write the files every N ms
  --live[=MS]         show a table on stderr that refreshes every second, or every MS ms
  --report-now PID    have the job of the busytime-run with that process id write its files
                      now, and print its text. With --live, show its table instead
  --report-signal SIG report on USR1, USR2, HUP or URG, and do not forward that signal
  --no-handlers       leave SIGTERM and SIGINT alone in the job's processes, which then have
                      a report only if busytime-run gets the signal before them

To cost less:
  --sample N          measure one window of 100 ms in N
  --detach[=records]  let CUPTI go between those windows, or only disable its records
  --graphs=HOW        trace CUDA graphs by their nodes (the default) or whole
  --graph-nodes-every N
                      with whole graphs, trace one replay in N by node

To measure more:
  --counters          sample the GPU's hardware counters
  --counters-interval-us N
                      the same, with one sample per N us
  --energy            sample energy, the SM clock and throttling
  --memory            count allocations of device memory
  --host              sample what the launching threads do in host gaps
)";

constexpr const char* exit_statuses = R"(
The exit status is the program's; 125 if busytime-run failed or a report could not be written,
126 if the program could not be run, and 127 if it was not found.
)";

std::string help() {
  constexpr std::size_t description_column = 22;  // as for the options
  std::string text = std::string{usage} + "\nFormats:\n";
  for (const auto& format : output::report_formats) {
    std::string line = "  " + std::string{format.ending};
    line.resize(description_column, ' ');
    text.append(line).append(format.description).push_back('\n');
  }
  return text + exit_statuses;
}

[[noreturn]] void usage_error(const std::string& what) {
  throw std::invalid_argument{what + "; see busytime-run --help"};
}

[[noreturn]] void print_and_exit(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::exit(0);
}

/// Why a report can't be written to `path`; empty if it can.
std::string why_unwritable(const fs::path& path, bool folder_is_pattern) {
  if (busytime::detail::report_ending(path.native()).empty()) {
    return output::unknown_ending(output::report_formats);
  }
  if (path.native().find(',') != std::string::npos) return "a report's path cannot hold a comma";
  // A folder name with %p, %r or %h is known only to the process that will write there.
  if (folder_is_pattern) return "";
  std::error_code missing;
  if (fs::is_directory(path, missing)) return std::strerror(EISDIR);
  if (fs::exists(path, missing) && access(path.c_str(), W_OK) != 0) return std::strerror(errno);
  std::string trial = path.parent_path() / ".busytime-XXXXXX";
  const int file = mkstemp(trial.data());
  if (file < 0) return std::strerror(errno);
  close(file);
  unlink(trial.c_str());
  return "";
}

std::string checked_report(const std::string& name) {
  const fs::path here = fs::current_path();  // the program may change its directory
  const fs::path path = here / name;
  const bool folder_is_pattern = name.find('%') < name.rfind('/') + 1;
  if (const std::string why = why_unwritable(path, folder_is_pattern); !why.empty()) {
    throw std::runtime_error{output::cannot_write(path, why).error};
  }
  std::string literal_here;
  for (const char letter : here.native()) literal_here.append(letter == '%' ? 2 : 1, letter);
  return fs::path{literal_here} / name;
}

std::string checked_window(const std::string& value) {
  using busytime::detail::window_setting;
  if (!value.empty() && window_setting::parse(value)) return value;
  usage_error("bad window '" + value + "': expected " + window_setting::expected);
}

std::uint32_t checked_number(const char* what, const std::string& value, std::uint32_t least) {
  const std::optional<std::uint32_t> number = busytime::detail::whole_number(value);
  if (number && *number >= least && *number <= INT_MAX) return *number;
  usage_error("bad " + std::string{what} + " '" + value + "': expected a whole number" +
              (least > 0 ? " from " + std::to_string(least) : ""));
}

std::string checked_graphs(const std::string& value) {
  if (value == "nodes" || value == "whole") return value;
  usage_error("bad way of tracing graphs '" + value + "': expected nodes or whole");
}

std::string checked_detach(const char* value) {
  if (value == nullptr) return "1";
  if (std::string{value} == "records") return value;
  usage_error("bad way of detaching '" + std::string{value} + "': expected records");
}

int checked_signal(const std::string& value) {
  const std::string name = value.rfind("SIG", 0) == 0 ? value.substr(3) : value;
  const std::map<std::string, int> signals{
      {"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"HUP", SIGHUP}, {"URG", SIGURG}};
  if (const auto found = signals.find(name); found != signals.end()) return found->second;
  usage_error("bad signal '" + value + "': expected USR1, USR2, HUP or URG");
}

struct long_option {
  const char* name;
  int argument;
  std::function<void()> apply;  ///< reads `optarg`
  char letter = 0;
};

std::vector<long_option> options_for(command_line& command) {
  auto& variables = command.variables;
  const auto flag = [&variables](const char* name, const char* variable) {
    return long_option{name, no_argument, [&variables, variable] { variables[variable] = "1"; }};
  };
  const auto number = [&variables](const char* name, const char* variable, std::uint32_t least) {
    return long_option{name, required_argument, [&variables, name, variable, least] {
                         variables[variable] = std::to_string(checked_number(name, optarg, least));
                       }};
  };
  constexpr int value = required_argument, none = no_argument;
  return {
      {"output", value, [&] { command.reports.push_back(checked_report(optarg)); }, 'o'},
      {"quiet", none, [&] { command.quiet = true; }, 'q'},
      {"no-api", none, [&] { command.api = false; }},
      {"all-api", none, [&] { command.trivial_calls = true; }},
      {"no-nvtx", none, [&] { command.nvtx = false; }},
      {"unified-memory", none, [&] { command.unified_memory = true; }},
      {"window", value, [&] { variables["BUSYTIME_WINDOW"] = checked_window(optarg); }},
      {"filter", value, [&] { variables["BUSYTIME_FILTER"] = optarg; }},
      {"domain", value, [&] { variables["BUSYTIME_DOMAIN"] = optarg; }},
      {"graphs", value, [&] { variables["BUSYTIME_GRAPHS"] = checked_graphs(optarg); }},
      flag("full", "BUSYTIME_FULL"),
      number("depth", "BUSYTIME_DEPTH", 0),
      number("every-ms", "BUSYTIME_EVERY_MS", 0),
      number("sample", "BUSYTIME_SAMPLE", 1),
      {"detach", optional_argument, [&] { variables["BUSYTIME_DETACH"] = checked_detach(optarg); }},
      number("graph-nodes-every", "BUSYTIME_GRAPH_NODES_EVERY", 0),
      flag("counters", "BUSYTIME_COUNTERS"),
      number("counters-interval-us", "BUSYTIME_COUNTERS_INTERVAL_US", 0),
      flag("energy", "BUSYTIME_ENERGY"),
      flag("memory", "BUSYTIME_MEMORY"),
      flag("arguments", "BUSYTIME_ARGUMENTS"),
      flag("host", "BUSYTIME_HOST"),
      flag("no-handlers", markers::no_handlers_variable),
      {"live", optional_argument,
       [&] { command.live.emplace(optarg != nullptr ? checked_number("live", optarg, 1) : 1000); }},
      {"report-signal", value, [&] { command.report_signal = checked_signal(optarg); }},
      {"report-now", value,
       [&] { command.report_now = static_cast<int>(checked_number("process id", optarg, 1)); }},
      {"help", none, [] { print_and_exit(help()); }, 'h'},
      {"version", none, [] { print_and_exit("busytime-run " BUSYTIME_VERSION "\n"); }}};
}

void read_options(int argc, char** argv, command_line& command) {
  const std::vector<long_option> options = options_for(command);
  std::vector<option> codes;
  for (const long_option& each : options) {
    const int code = each.letter != 0 ? each.letter : 256 + static_cast<int>(codes.size());
    codes.push_back({each.name, each.argument, nullptr, code});
  }
  codes.emplace_back();
  while (optind < argc) {
    const std::string argument = argv[optind];
    const int found = getopt_long(argc, argv, "+:o:qh", codes.data(), nullptr);
    if (found == -1) break;
    if (found == '?') usage_error("unknown option '" + argument + "'");
    if (found == ':') {
      usage_error("option '" + argument + "' needs a " + (optopt == 'o' ? "file" : "value"));
    }
    for (std::size_t i = 0; i < options.size(); ++i) {
      if (codes[i].val == found) options[i].apply();
    }
  }
}

std::vector<std::string> files_of_variable() {
  namespace detail = busytime::detail;
  std::vector<std::string> files;
  for (const std::string& target : detail::report_targets(detail::environment("BUSYTIME_REPORT"))) {
    if (target != "stderr") files.push_back(target == "stdout" ? target : checked_report(target));
  }
  return files;
}

bool is_set(const command_line& command, const char* variable) {
  const auto found = command.variables.find(variable);
  return found != command.variables.end() && found->second != "0";
}

}  // namespace

command_line parse(int argc, char** argv) {
  command_line command;
  read_options(argc, argv, command);
  if (command.report_now != 0) {
    if (optind < argc || !command.reports.empty() || !command.variables.empty()) {
      usage_error("--report-now takes no program, and of the options only --live and --quiet");
    }
    return command;
  }
  if (optind >= argc) usage_error("no program was given");
  if (command.reports.empty()) command.reports = files_of_variable();
  if (command.reports.empty()) {
    if (command.quiet) usage_error("--quiet without --output leaves no report");
    if (is_set(command, "BUSYTIME_EVERY_MS")) {
      usage_error("--every-ms needs a file from --output; --live shows a table");
    }
  }
  if (command.trivial_calls && !command.api) usage_error("--all-api contradicts --no-api");
  if (is_set(command, "BUSYTIME_COUNTERS_INTERVAL_US"))
    command.variables["BUSYTIME_COUNTERS"] = "1";
  if (!command.quiet) command.reports.insert(command.reports.begin(), "stderr");
  command.program = argv + optind;
  return command;
}

}  // namespace launcher
