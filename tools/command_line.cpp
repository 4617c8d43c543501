#include "command_line.hpp"

#include <getopt.h>
#include <unistd.h>

#include <array>
#include <busytime/detail/engine/settings.hpp>
#include <busytime/detail/formats/formats.hpp>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <stdexcept>

namespace launcher {
namespace {

namespace fs = std::filesystem;
namespace output = busytime::detail::output;

constexpr const char* usage = R"(Usage: busytime-run [options] program [arguments]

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
  --unified-memory    count page faults and migrations
  -h, --help          show this text
  --version           show the version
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

std::string checked_depth(const std::string& value) {
  if (busytime::detail::whole_number(value)) return value;
  usage_error("bad depth '" + value + "': expected a whole number");
}

}  // namespace

command_line parse(int argc, char** argv) {
  enum : int {
    no_api = 256,
    all_api,
    no_nvtx,
    unified_memory,
    window,
    full,
    depth,
    filter,
    domain,
    version
  };
  const std::array<option, 14> options{{{"output", required_argument, nullptr, 'o'},
                                        {"quiet", no_argument, nullptr, 'q'},
                                        {"no-api", no_argument, nullptr, no_api},
                                        {"all-api", no_argument, nullptr, all_api},
                                        {"window", required_argument, nullptr, window},
                                        {"full", no_argument, nullptr, full},
                                        {"depth", required_argument, nullptr, depth},
                                        {"filter", required_argument, nullptr, filter},
                                        {"domain", required_argument, nullptr, domain},
                                        {"no-nvtx", no_argument, nullptr, no_nvtx},
                                        {"unified-memory", no_argument, nullptr, unified_memory},
                                        {"help", no_argument, nullptr, 'h'},
                                        {"version", no_argument, nullptr, version},
                                        {}}};
  command_line command;
  bool quiet = false;
  while (optind < argc) {
    const std::string argument = argv[optind];
    const int found = getopt_long(argc, argv, "+:o:qh", options.data(), nullptr);
    if (found == -1) break;
    switch (found) {
      case 'o': command.reports.push_back(checked_report(optarg)); break;
      case 'q': quiet = true; break;
      case no_api: command.api = false; break;
      case all_api: command.trivial_calls = true; break;
      case window: command.variables["BUSYTIME_WINDOW"] = checked_window(optarg); break;
      case full: command.variables["BUSYTIME_FULL"] = "1"; break;
      case depth: command.variables["BUSYTIME_DEPTH"] = checked_depth(optarg); break;
      case filter: command.variables["BUSYTIME_FILTER"] = optarg; break;
      case domain: command.variables["BUSYTIME_DOMAIN"] = optarg; break;
      case no_nvtx: command.nvtx = false; break;
      case unified_memory: command.unified_memory = true; break;
      case 'h': print_and_exit(help());
      case version: print_and_exit("busytime-run " BUSYTIME_VERSION "\n");
      case ':':
        usage_error("option '" + argument + "' needs a " + (optopt == 'o' ? "file" : "value"));
      default: usage_error("unknown option '" + argument + "'");
    }
  }
  if (optind >= argc) usage_error("no program was given");
  if (quiet && command.reports.empty()) usage_error("--quiet without --output leaves no report");
  if (command.trivial_calls && !command.api) usage_error("--all-api contradicts --no-api");
  if (!quiet) command.reports.insert(command.reports.begin(), "stderr");
  command.program = argv + optind;
  return command;
}

}  // namespace launcher
