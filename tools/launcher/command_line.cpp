#include "command_line.hpp"

#include <unistd.h>

#include <busytime/detail/engine/job_size.hpp>
#include <busytime/detail/formats/formats.hpp>
#include <busytime/detail/mpi/writers.hpp>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "../common/flags.hpp"
#include "markers.hpp"

namespace launcher {
namespace {

namespace fs = std::filesystem;
namespace detail = busytime::detail;
namespace output = detail::output;
using detail::option;
using flags::flag;
using flags::usage_error;

constexpr const char* usage = R"(Usage: busytime-run [options] program [arguments]
       busytime-run --report-now PID [--live] [--quiet]

Runs a CUDA program and, at its exit, prints how long its kernels, copies and API calls took.
The program's NVTX ranges become scopes.
)";

constexpr const char* exit_statuses = R"(
The exit status is the program's; 125 if busytime-run failed or a report could not be written,
126 if the program could not be run, and 127 if it was not found.
)";

[[noreturn]] void print_and_exit(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::exit(0);
}

/// Why a report can't be written to `path`; empty if it can.
std::string why_unwritable(const fs::path& path, bool folder_is_pattern) {
  if (detail::report_ending(path.native()).empty()) {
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

std::string checked_job_report(const std::string& name) {
  if (detail::job_size(detail::mpi_rank()) > 1) {
    throw usage_error{
        "--job goes before mpirun or torchrun, but this is one rank of a job. Give each rank "
        "-o FOLDER/run.%r.json, and those files to busytime-report"};
  }
  const fs::path path = fs::absolute(name);
  std::string why = output::why_no_job_file(name);
  if (why.empty()) why = why_unwritable(path, false);
  if (!why.empty()) throw std::runtime_error{output::cannot_write(path, why).error};
  return path;
}

int checked_number(const char* what, const std::string& value) {
  const std::uint32_t number = detail::parse_count(value).value_or(0);
  if (number == 0 || number > INT_MAX) flags::refuse(what, value, "a whole number from 1");
  return static_cast<int>(number);
}

int checked_signal(const std::string& value) {
  const std::string name = detail::starts_with(value, "SIG") ? value.substr(3) : value;
  const std::map<std::string, int> signals{
      {"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"HUP", SIGHUP}, {"URG", SIGURG}};
  if (const auto found = signals.find(name); found != signals.end()) return found->second;
  flags::refuse("signal", value, "USR1, USR2, HUP or URG");
}

/// Holds the flags, by the topics of the help, and applies them to a command.
class parser {
 public:
  explicit parser(command_line& command) : command_{command} {
    for (const option& row : detail::option_table) {
      if (row.flag == nullptr) continue;
      flag& made = topics_[row.topic].emplace_back(
          flags::of_option(row, [this, &row](const char* value) { set(row, value); }));
      if (made.name != "output") continue;
      made.letter = 'o';
      made.apply = [&](const char* name) { command.reports.push_back(checked_report(name)); };
    }
    add(option::general,
        {{"job", "FILE",
          "give one report for all processes, on stderr and in a .txt, .json or .html FILE; may be "
          "repeated",
          [&](const char* name) { command.job_reports.push_back(checked_job_report(name)); }},
         {"quiet", "", "write only the files, and not the text on stderr",
          [&](const char*) { command.quiet = true; }, 'q'},
         {"modules", "",
          "make scopes of PyTorch's modules, loaders, backward passes and optimisers; the "
          "program's Python needs the busytime package",
          [&](const char*) { command.modules = true; }},
         {"help", "", "show this text", [this](const char*) { print_and_exit(help()); }, 'h'},
         {"version", "", "show the version",
          [](const char*) { print_and_exit("busytime-run " BUSYTIME_VERSION "\n"); }}});
    add(option::while_running,
        {{"live", "[=MS]", "show a table on stderr that refreshes every second, or every MS ms",
          [&](const char* ms) {
            command.live.emplace(ms != nullptr ? checked_number("live", ms) : 1000);
          }},
         {"report-now", "PID",
          "have the job of the busytime-run with that process id write its files now, and print "
          "its text. With --live, show its table instead",
          [&](const char* id) { command.report_now = checked_number("process id", id); }},
         {"report-signal", "SIG",
          "report on USR1, USR2, HUP or URG, and do not forward that signal",
          [&](const char* name) { command.report_signal = checked_signal(name); }},
         {"no-handlers", "",
          "leave SIGTERM and SIGINT alone in the job's processes, which then have a report only "
          "if busytime-run gets the signal before them",
          [&](const char*) { command.variables[markers::no_handlers_variable] = "1"; }}});
  }

  /// Returns the index of the program's name.
  int read(int argc, char** argv) const {
    std::vector<flag> all;
    for (const auto& [topic, some] : topics_) all.insert(all.end(), some.begin(), some.end());
    return flags::read(argc, argv, all, flags::order::flags_first);
  }

 private:
  void add(option::topics topic, std::initializer_list<flag> own) {
    topics_[topic].insert(topics_[topic].end(), own);
  }

  void set(const option& row, const char* value) {
    const option* first = set_by_.emplace(row.variable, &row).first->second;
    if (first != &row) {
      throw usage_error{detail::concat({"--", row.flag, " contradicts --", first->flag})};
    }
    command_.variables[row.variable] = value;
  }

  [[nodiscard]] std::string help() const {
    constexpr const char* titles[]{"\n", "\nIn the text:\n", "\nWhile the job runs:\n",
                                   "\nTo cost less:\n", "\nTo measure more:\n"};
    std::string text = usage;
    for (const auto& [topic, some] : topics_) text += titles[topic] + flags::describe(some);
    return text + "\nFormats:\n" + flags::describe_formats() + exit_statuses;
  }

  command_line& command_;
  std::map<option::topics, std::vector<flag>> topics_;
  std::map<std::string, const option*> set_by_;
};

std::vector<std::string> files_of_variable() {
  std::vector<std::string> files;
  for (const std::string& target : detail::report_targets(detail::environment("BUSYTIME_REPORT"))) {
    if (target != "stderr") files.push_back(target == "stdout" ? target : checked_report(target));
  }
  return files;
}

bool is_positive(const command_line& command, const char* variable) {
  const auto found = command.variables.find(variable);
  return found != command.variables.end() && detail::parse_count(found->second) > 0U;
}

}  // namespace

command_line parse(int argc, char** argv) {
  command_line command;
  const int program = parser{command}.read(argc, argv);
  if (command.report_now != 0) {
    if (program < argc || !command.reports.empty() || !command.job_reports.empty() ||
        !command.variables.empty() || command.modules) {
      throw usage_error{
          "--report-now takes no program, and of the options only --live and --quiet"};
    }
    return command;
  }
  if (program >= argc) throw usage_error{"no program was given"};
  if (command.reports.empty()) command.reports = files_of_variable();
  if (command.reports.empty()) {
    if (command.quiet && command.job_reports.empty())
      throw usage_error{"--quiet without --output leaves no report"};
    if (is_positive(command, "BUSYTIME_EVERY_MS")) {
      throw usage_error{"--every-ms needs a file from --output; --live shows a table"};
    }
  }
  if (is_positive(command, "BUSYTIME_COUNTERS_INTERVAL_US")) {
    command.variables["BUSYTIME_COUNTERS"] = "1";
  }
  if (!command.quiet && command.job_reports.empty())
    command.reports.insert(command.reports.begin(), "stderr");
  command.program = argv + program;
  return command;
}

}  // namespace launcher
