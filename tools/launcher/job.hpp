// The processes of a job, as the launcher sees them through the folder of markers.
#pragma once

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "mailbox.hpp"
#include "markers.hpp"

namespace launcher {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// Waits a moment, and returns whether it is worth waiting longer.
using waiting = std::function<bool()>;

/// The `waiting` that always goes on.
inline bool short_sleep() {
  std::this_thread::sleep_for(2ms);
  return true;
}

class job {
 public:
  struct answers {
    std::vector<std::string> processes;  ///< the ids of those that answered, in order
    std::vector<std::string> silent;     ///< those that are alive and did not
    bool files_failed = false;
  };

  explicit job(fs::path folder) : folder_{std::move(folder)} {}

  /// The job of a running busytime-run. Throws if that process is none.
  static job of_launcher(pid_t launcher) {
    const std::string process = "process " + std::to_string(launcher);
    std::error_code error;
    fs::directory_iterator descriptors{"/proc/" + std::to_string(launcher) + "/fd", error};
    if (error == std::errc::no_such_file_or_directory) throw std::runtime_error{"no " + process};
    if (error) throw std::system_error{error, "cannot look at " + process};
    // A launcher keeps its folder open for this.
    for (const fs::directory_entry& descriptor : descriptors) {
      const fs::path target = fs::read_symlink(descriptor, error);
      if (target.filename().native().rfind(markers::folder_prefix, 0) != 0) continue;
      if (fs::is_directory(descriptor, error)) return job{descriptor};
    }
    throw std::runtime_error{process + " is not a running busytime-run"};
  }

  /// Asks every process that has used CUDA for `what`, the bits of `mailbox`, and waits up to 5 s.
  [[nodiscard]] answers ask(std::uint32_t what, const waiting& wait,
                            std::uint32_t table_lines = 0) const {
    struct request {
      std::string process;
      std::shared_ptr<mailbox> box;
      std::uint32_t ticket = 0;
    };
    std::vector<request> requests;
    for (const std::string& process : with(markers::mailbox)) {
      if (!is_running(process)) continue;
      if (const auto box = mailbox_of(process)) requests.push_back({process, box});
    }
    for (request& each : requests) {
      if (table_lines > 0)
        each.box->table_lines = table_lines / static_cast<std::uint32_t>(requests.size());
      each.ticket = each.box->ask(what);
    }
    const auto is_awaited = [this](const request& each) {
      return !each.box->has_answered(each.ticket) && is_running(each.process);
    };
    const auto deadline = steady_clock::now() + 5s;
    while (std::any_of(requests.begin(), requests.end(), is_awaited) &&
           steady_clock::now() < deadline && wait()) {
    }
    answers result;
    for (const request& each : requests) {
      if (is_awaited(each)) {
        result.silent.push_back(each.process);
      } else if (each.box->has_answered(each.ticket)) {
        result.processes.push_back(each.process);
        result.files_failed |= each.box->files_failed;
      }
    }
    return result;
  }

  /// Waits for the processes that a signal will end once they have written their reports.
  void await_ending() const {
    const auto deadline = steady_clock::now() + 11s;  // they give up after 10
    for (const std::string& process : with(markers::mailbox)) {
      const auto box = mailbox_of(process);
      while (box && box->ending && is_running(process) && steady_clock::now() < deadline) {
        short_sleep();
      }
    }
  }

  [[nodiscard]] bool exists() const {
    std::error_code gone;
    return fs::is_directory(folder_, gone);
  }

  [[nodiscard]] bool has(const char* marker) const {
    std::error_code gone;
    return fs::exists(folder_ / marker, gone);
  }

  [[nodiscard]] bool is_running(const std::string& process) const {
    const int file = open(path_of(markers::mailbox, process).c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const bool locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(file);
    return locked;
  }

  /// The ids of the processes that have this marker, in order.
  [[nodiscard]] std::vector<std::string> with(const char* marker) const {
    std::vector<std::string> processes;
    std::error_code gone;  // the program may have emptied the temporary folder
    for (fs::directory_iterator entry{folder_, gone}; entry != fs::directory_iterator{};
         entry.increment(gone)) {
      const fs::path& path = entry->path();
      if (path.stem() != marker || !path.has_extension()) continue;
      processes.push_back(path.extension().string().substr(1));
    }
    std::sort(processes.begin(), processes.end(), [](const std::string& a, const std::string& b) {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    });
    return processes;
  }

  /// What the process wrote into its marker; empty if it has none.
  [[nodiscard]] std::string read(const char* marker, const std::string& process) const {
    std::ifstream file{path_of(marker, process)};
    return {std::istreambuf_iterator<char>{file}, {}};
  }

 private:
  [[nodiscard]] fs::path path_of(const char* marker, const std::string& process) const {
    return folder_ / (marker + ("." + process));
  }

  /// Null if it can't be mapped.
  [[nodiscard]] std::shared_ptr<mailbox> mailbox_of(const std::string& process) const {
    const int file = open(path_of(markers::mailbox, process).c_str(), O_RDWR | O_CLOEXEC);
    if (file < 0) return nullptr;
    void* page = MAP_FAILED;
    if (struct stat facts{}; fstat(file, &facts) == 0 && facts.st_size == sizeof(mailbox)) {
      page = mmap(nullptr, sizeof(mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    close(file);
    if (page == MAP_FAILED) return nullptr;
    return {static_cast<mailbox*>(page), [](mailbox* box) { munmap(box, sizeof *box); }};
  }

  fs::path folder_;
};

}  // namespace launcher
