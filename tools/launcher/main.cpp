// busytime-run: times a program that can't be recompiled. See docs/tools.md.
#include <sys/wait.h>

#include <busytime/detail/abi/find_engine.hpp>
#include <busytime/detail/base/unicode.hpp>
#include <busytime/detail/capture/cupti/library/other_tools.hpp>
#include <busytime/detail/os/file.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "../common/flags.hpp"
#include "command_line.hpp"
#include "default_action.hpp"
#include "job.hpp"
#include "job_report.hpp"
#include "live_view.hpp"
#include "mailbox.hpp"
#include "markers.hpp"
#include "process.hpp"

namespace launcher {
namespace {

using detail::environment;
using detail::set_environment;

// As for env(1) and timeout(1).
constexpr int own_failure = 125;
constexpr int cannot_execute = 126;
constexpr int not_found = 127;

void print_message(const std::string& message) {
  std::fprintf(stderr, "busytime-run: %s\n", detail::printable(message).c_str());
}

void set_option(const char* name, const std::string& value) {
  set_environment(detail::find_option(name)->variable, value);
}

std::string installed_file(const std::string& name) {
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = (here / BUSYTIME_INJECTION_DIR).lexically_normal();
  for (const fs::path& folder : {here, installed}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  throw std::runtime_error{name + " is in neither " + here.string() + " nor " + installed.string()};
}

/// The library of another tool that `name` is set to; empty if there is none.
std::string other_tool(const char* name) {
  const std::string library = detail::injected_library(name);
  return detail::is_own_library(library) ? "" : library;
}

void prepare_environment(const command_line& command) {
  const std::string library = installed_file(BUSYTIME_INJECTION_NAME);
  if (const std::string tool = other_tool("CUDA_INJECTION64_PATH"); !tool.empty()) {
    throw std::runtime_error{"another tool is attached: CUDA_INJECTION64_PATH is " + tool};
  }
  const std::string nvtx_tool = other_tool("NVTX_INJECTION64_PATH");
  const bool wants_nvtx = command.variables.count("BUSYTIME_NVTX") == 0;
  if (environment("BUSYTIME_API") != "all") set_option("api", "1");
  if (environment("BUSYTIME_LINES").empty()) set_option("lines", "1");
  for (const auto& [name, value] : command.variables) set_environment(name.c_str(), value);
  unsetenv("BUSYTIME_NVTX");
  if (!nvtx_tool.empty()) {
    if (wants_nvtx) {
      print_message("NVTX ranges will not be scopes: NVTX_INJECTION64_PATH is " + nvtx_tool);
    }
  } else if (wants_nvtx) {
    set_environment("NVTX_INJECTION64_PATH", library);
    set_option("import_nvtx", "import");
  } else {
    unsetenv("NVTX_INJECTION64_PATH");
  }
  if (command.modules) {
    std::string path = installed_file("startup");  // holds a sitecustomize.py
    if (const std::string others = environment("PYTHONPATH"); !others.empty()) path += ':' + others;
    set_environment("PYTHONPATH", path);
  }
  set_environment("CUDA_INJECTION64_PATH", library);
  // A module of any release that finds no engine loads this one. The path is spelled differently so
  // that an engine of 0.1 or 0.2 takes the injection for another tool, and leaves CUPTI alone.
  set_environment(detail::spare_engine_variable, "/." + library);
  set_option("injected.library", library);
  set_option("injected.follows_autograd", "1");
  set_option("injected.skips_trivial_calls", "1");
  std::string reports = command.job_reports.empty() ? "" : rank_file_pattern();
  for (const std::string& report : command.reports) detail::put_item(reports, ",", {report});
  set_option("report", reports);
  if (environment("BUSYTIME") == "off") {
    print_message("BUSYTIME=off is set, so there will be no report");
  }
}

class marker_folder {
 public:
  marker_folder() : path{fs::absolute(fs::temp_directory_path()) / markers::folder_prefix} {
    if (mkdtemp(path.append("XXXXXX").data()) == nullptr) {
      throw std::system_error{errno, std::generic_category(), "cannot create " + path};
    }
    // By this --report-now finds it. The launcher closes its stdin and stdout.
    const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    detail::move_out_of_the_way(folder);
    set_environment(markers::folder_variable, path);
    set_option("injected.failure_file", markers::path_of(markers::report_failed));
    set_option("injected.child_file", markers::path_of(markers::child_used_cuda));
  }
  marker_folder(const marker_folder&) = delete;
  marker_folder& operator=(const marker_folder&) = delete;
  ~marker_folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string path;
};

[[noreturn]] void exec_program(char** program) {
  set_option("injected.main_process", std::to_string(getpid()));
  execvp(program[0], program);
  const int error = errno;
  print_message("cannot run '" + std::string{program[0]} + "': " + std::strerror(error));
  markers::create(markers::not_started);
  _exit(error == ENOENT ? not_found : cannot_execute);
}

/// Has the job write its files, and prints its text `to` a stream, if any. True if all did.
bool report_now(const job& processes, std::FILE* to, const waiting& wait) {
  const job::answers answers =
      processes.ask(to != nullptr ? mailbox::files | mailbox::text : mailbox::files, wait);
  for (const std::string& process : answers.processes) {
    const std::string text = to != nullptr ? processes.read(markers::text, process) : "";
    if (text.empty()) continue;
    const std::string title = answers.processes.size() > 1 ? "process " + process + "\n" : "";
    detail::write_stream(to, title + text);
  }
  for (const std::string& process : answers.silent) {
    print_message("process " + process + " has not answered yet");
  }
  if (answers.processes.empty() && answers.silent.empty()) {
    print_message("no process of the job is using CUDA");
  }
  if (answers.files_failed) print_message("a report could not be written");
  return !answers.processes.empty() && answers.silent.empty() && !answers.files_failed;
}

/// For --report-now. Returns a wait status.
int visit(const command_line& command) {
  const job processes = job::of_launcher(command.report_now);
  if (!command.live) {
    const bool done = report_now(processes, command.quiet ? nullptr : stdout, short_sleep);
    return W_EXITCODE(done ? 0 : own_failure, 0);
  }
  const sigset_t ending = set_of_signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
  sigprocmask(SIG_BLOCK, &ending, nullptr);
  const live_view view{processes, *command.live};
  for (const timespec moment{0, 100'000'000}; processes.exists();) {
    if (const int signal = sigtimedwait(&ending, nullptr, &moment); signal > 0) return signal;
  }
  return 0;
}

/// Runs the program, and has its processes report before a signal ends them.
int supervise(const command_line& command, const job& processes) {
  const std::string witness_file = installed_file(BUSYTIME_WITNESS_NAME);
  std::optional<live_view> view;
  if (command.live) view.emplace(processes, *command.live);
  bool asked = false;
  const auto save_reports = [&](const waiting& wait) {
    asked = true;
    static_cast<void>(processes.ask(mailbox::files | mailbox::signal_text, wait));
  };
  const auto on_signal = [&](int signal, const waiting& wait) {
    if (is_ending_signal(signal)) save_reports(wait);
    if (signal != command.report_signal) return true;
    report_now(processes, command.quiet ? nullptr : stderr, wait);
    return false;
  };
  const int status =
      run_child([&] { exec_program(command.program); }, on_signal, witness_file, command.program);
  // A scheduler may have reached the program first, and be on its way to the program's children.
  if (!asked && WIFSIGNALED(status) && is_ending_signal(WTERMSIG(status)))
    save_reports(short_sleep);
  processes.await_ending();
  return status;
}

void explain_missing_reports(const command_line& command, const job& processes) {
  if (!processes.has(markers::used_cuda) && !processes.has(markers::not_started)) {
    print_message("'" + std::string{command.program[0]} +
                  "' did not use CUDA, or found no driver, so there is no GPU work to report");
  }
  for (const std::string& process : processes.with(markers::report_pending)) {
    const std::string text = processes.read(markers::signal_text, process);
    if (text.empty()) {
      print_message("no report from process " + process +
                    ": it was ended by a signal or by _exit, or is still running");
      continue;
    }
    print_message("the report of process " + process + " is from when the signal came, as it " +
                  (processes.is_running(process) ? "is still running" : "wrote none at its end"));
    if (!command.quiet && command.job_reports.empty()) detail::write_stream(stderr, text);
  }
}

/// Returns the wait status that the launcher should end with.
int run(const command_line& command) {
  if (command.report_now != 0) return visit(command);
  const marker_folder folder;
  prepare_environment(command);
  const std::string reporter = command.job_reports.empty() ? "" : installed_file("busytime-report");
  const job processes{folder.path};
  const int status = supervise(command, processes);
  explain_missing_reports(command, processes);
  const bool is_merged =
      command.job_reports.empty() || write_job_report(command, folder.path, reporter);
  if (is_merged && !processes.has(markers::report_failed)) return status;
  print_message("a report could not be written");
  return status == 0 ? W_EXITCODE(own_failure, 0) : status;
}

}  // namespace
}  // namespace launcher

int main(int argc, char** argv) {
  try {
    launcher::exit_like_child(launcher::run(launcher::parse(argc, argv)));
  } catch (const flags::usage_error& misuse) {
    launcher::print_message(misuse.what() + std::string{"; see busytime-run --help"});
  } catch (const std::exception& failure) {
    launcher::print_message(failure.what());
  }
  return launcher::own_failure;
}
