// busytime-run: times a program that can't be recompiled. See docs/busytime-run.md.
#include <sys/wait.h>

#include <busytime/detail/base/unicode.hpp>
#include <busytime/detail/capture/cupti/library/other_tools.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "command_line.hpp"
#include "markers.hpp"
#include "process.hpp"

namespace launcher {
namespace {

namespace fs = std::filesystem;

// As for env(1) and timeout(1).
constexpr int own_failure = 125;
constexpr int cannot_execute = 126;
constexpr int not_found = 127;

void print_message(const std::string& message) {
  std::fprintf(stderr, "busytime-run: %s\n", busytime::detail::printable(message).c_str());
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

std::string injection_library() {
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = (here / BUSYTIME_INJECTION_DIR).lexically_normal();
  for (const fs::path& folder : {here, installed}) {
    if (fs::exists(folder / BUSYTIME_INJECTION_NAME)) return folder / BUSYTIME_INJECTION_NAME;
  }
  throw std::runtime_error{BUSYTIME_INJECTION_NAME " is in neither " + here.string() + " nor " +
                           installed.string()};
}

/// The library of another tool that `name` is set to; empty if there is none.
std::string other_tool(const char* name) {
  const std::string library = variable(name);
  const bool ours =
      library == variable("BUSYTIME_RUN_LIBRARY") || library == busytime::detail::init_hook_name;
  return ours ? "" : library;
}

void prepare_environment(const command_line& command) {
  const std::string library = injection_library();
  if (const std::string tool = other_tool("CUDA_INJECTION64_PATH"); !tool.empty()) {
    throw std::runtime_error{"another tool is attached: CUDA_INJECTION64_PATH is " + tool};
  }
  if (const std::string tool = other_tool("NVTX_INJECTION64_PATH"); !tool.empty()) {
    if (command.nvtx)
      print_message("NVTX ranges will not be scopes: NVTX_INJECTION64_PATH is " + tool);
    unsetenv("BUSYTIME_NVTX");
  } else if (command.nvtx) {
    set_variable("NVTX_INJECTION64_PATH", library);
    set_variable("BUSYTIME_NVTX", "import");
  } else {
    unsetenv("NVTX_INJECTION64_PATH");
    unsetenv("BUSYTIME_NVTX");
  }
  set_variable("CUDA_INJECTION64_PATH", library);
  set_variable("BUSYTIME_RUN_LIBRARY", library);
  const bool all_api = command.trivial_calls || variable("BUSYTIME_API") == "all";
  set_variable("BUSYTIME_API", !command.api ? "0" : all_api ? "all" : "1");
  for (const auto& [name, value] : command.variables) set_variable(name.c_str(), value);
  if (command.unified_memory) set_variable("BUSYTIME_UNIFIED_MEMORY", "1");
  std::string reports;
  for (const std::string& report : command.reports) {
    reports += (reports.empty() ? "" : ",") + report;
  }
  set_variable("BUSYTIME_REPORT", reports);
  if (variable("BUSYTIME") == "off")
    print_message("BUSYTIME=off is set, so there will be no report");
}

class marker_folder {
 public:
  marker_folder() : path_{fs::absolute(fs::temp_directory_path()) / "busytime-run.XXXXXX"} {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error{errno, std::generic_category(), "cannot create " + path_};
    }
    set_variable(markers::folder_variable, path_);
    set_variable("BUSYTIME_RUN_FAILED", markers::path_of(markers::report_failed));
  }
  marker_folder(const marker_folder&) = delete;
  marker_folder& operator=(const marker_folder&) = delete;
  ~marker_folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] bool has(const char* marker) const { return fs::exists(fs::path{path_} / marker); }

  /// The processes that used CUDA and have not run their exit handlers.
  [[nodiscard]] std::vector<std::string> unreported() const {
    std::vector<std::string> processes;
    std::error_code removed;  // the program may have emptied the temporary folder
    for (const fs::directory_entry& entry : fs::directory_iterator{path_, removed}) {
      const fs::path& marker = entry.path();
      if (marker.stem() != markers::report_pending) continue;
      processes.push_back(marker.extension().string().substr(1));
    }
    return processes;
  }

 private:
  std::string path_;
};

[[noreturn]] void exec_program(char** program) {
  set_variable("BUSYTIME_RUN_PID", std::to_string(getpid()));
  execvp(program[0], program);
  const int error = errno;
  print_message("cannot run '" + std::string{program[0]} + "': " + std::strerror(error));
  markers::create(markers::not_started);
  _exit(error == ENOENT ? not_found : cannot_execute);
}

/// Returns the wait status that the launcher should end with.
int run(const command_line& command) {
  prepare_environment(command);
  const marker_folder folder;
  const int status = run_child([&] { exec_program(command.program); });
  if (!folder.has(markers::used_cuda) && !folder.has(markers::not_started)) {
    print_message("'" + std::string{command.program[0]} +
                  "' did not use CUDA, or found no driver, so there is no GPU work to report");
  }
  for (const std::string& process : folder.unreported()) {
    print_message("no report from process " + process +
                  ": it was ended by a signal or by _exit, or is still running");
  }
  if (!folder.has(markers::report_failed)) return status;
  print_message("a report could not be written");
  return status == 0 ? W_EXITCODE(own_failure, 0) : status;
}

}  // namespace
}  // namespace launcher

int main(int argc, char** argv) {
  try {
    launcher::exit_like_child(launcher::run(launcher::parse(argc, argv)));
  } catch (const std::exception& failure) {
    launcher::print_message(failure.what());
    return launcher::own_failure;
  }
}
