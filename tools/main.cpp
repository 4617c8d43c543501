// busytime-run: times a program that can't be recompiled. See docs/busytime-run.md.
#include <sys/wait.h>

#include <busytime/detail/base/unicode.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include "command_line.hpp"
#include "notes.hpp"
#include "process.hpp"

namespace launcher {
namespace {

namespace fs = std::filesystem;

// As for env(1) and timeout(1).
constexpr int own_failure = 125;
constexpr int cannot_execute = 126;
constexpr int not_found = 127;

void say(const std::string& message) {
  std::fprintf(stderr, "busytime-run: %s\n", busytime::detail::printable(message).c_str());
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void set(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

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
  return variable(name) != variable("BUSYTIME_RUN_LIBRARY") ? variable(name) : "";
}

void prepare_environment(const command_line& command) {
  const std::string library = injection_library();
  if (const std::string tool = other_tool("CUDA_INJECTION64_PATH"); !tool.empty()) {
    throw std::runtime_error{"another tool is attached: CUDA_INJECTION64_PATH is " + tool};
  }
  if (const std::string tool = other_tool("NVTX_INJECTION64_PATH"); !tool.empty()) {
    if (command.nvtx) say("NVTX ranges will not be scopes: NVTX_INJECTION64_PATH is " + tool);
    unsetenv("BUSYTIME_NVTX");
  } else if (command.nvtx) {
    set("NVTX_INJECTION64_PATH", library);
    set("BUSYTIME_NVTX", "import");
  } else {
    unsetenv("NVTX_INJECTION64_PATH");
    unsetenv("BUSYTIME_NVTX");
  }
  set("CUDA_INJECTION64_PATH", library);
  set("BUSYTIME_RUN_LIBRARY", library);
  set("BUSYTIME_API", command.api ? "1" : "0");
  if (command.unified_memory) set("BUSYTIME_UNIFIED_MEMORY", "1");
  std::string reports;
  for (const std::string& report : command.reports)
    reports += (reports.empty() ? "" : ",") + report;
  set("BUSYTIME_REPORT", reports);
  if (variable("BUSYTIME") == "off") say("BUSYTIME=off is set, so there will be no report");
}

class notes_folder {
 public:
  notes_folder() : path_{fs::absolute(fs::temp_directory_path()) / "busytime-run.XXXXXX"} {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error{errno, std::generic_category(), "cannot create " + path_};
    }
    set(notes::folder_variable, path_);
    set("BUSYTIME_RUN_FAILED", notes::path_of(notes::report_failed));
  }
  notes_folder(const notes_folder&) = delete;
  notes_folder& operator=(const notes_folder&) = delete;
  ~notes_folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] bool has(const char* note) const { return fs::exists(fs::path{path_} / note); }

  /// The processes that used CUDA and have not come to their exit handlers.
  [[nodiscard]] std::vector<std::string> unreported() const {
    std::vector<std::string> processes;
    std::error_code removed;  // a job may well clear out its temporary folder
    for (const fs::directory_entry& entry : fs::directory_iterator{path_, removed}) {
      const fs::path& note = entry.path();
      if (note.stem() != notes::report_due) continue;
      processes.push_back(note.extension().string().substr(1));
    }
    return processes;
  }

 private:
  std::string path_;
};

[[noreturn]] void become(char** program) {
  set("BUSYTIME_RUN_PID", std::to_string(getpid()));
  execvp(program[0], program);
  const int error = errno;
  say("cannot run '" + std::string{program[0]} + "': " + std::strerror(error));
  notes::leave(notes::not_started);
  _exit(error == ENOENT ? not_found : cannot_execute);
}

/// The wait status to end with.
int run(const command_line& command) {
  prepare_environment(command);
  const notes_folder folder;
  const int status = run_child([&] { become(command.program); });
  if (!folder.has(notes::used_cuda) && !folder.has(notes::not_started)) {
    say("'" + std::string{command.program[0]} +
        "' did not use CUDA, or found no driver, so there is no GPU work to report");
  }
  for (const std::string& process : folder.unreported()) {
    say("no report from process " + process +
        ": it was ended by a signal or by _exit, or is still running");
  }
  if (!folder.has(notes::report_failed)) return status;
  say("a report could not be written");
  return status == 0 ? W_EXITCODE(own_failure, 0) : status;
}

}  // namespace
}  // namespace launcher

int main(int argc, char** argv) {
  try {
    launcher::end_like(launcher::run(launcher::parse(argc, argv)));
  } catch (const std::exception& failure) {
    launcher::say(failure.what());
    return launcher::own_failure;
  }
}
