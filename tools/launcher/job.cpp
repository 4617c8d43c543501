#include "job.hpp"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <list>
#include <stdexcept>
#include <thread>

#include "mailbox.hpp"
#include "markers.hpp"

namespace launcher {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using std::chrono::steady_clock;

bool is_locked(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(file);
  return locked;
}

/// Another process's mailbox.
class mapped_mailbox {
 public:
  explicit mapped_mailbox(const fs::path& path) {
    const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (file < 0) return;
    if (struct stat facts{}; fstat(file, &facts) == 0 && facts.st_size == sizeof(mailbox)) {
      page_ = mmap(nullptr, sizeof(mailbox), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    close(file);
  }
  mapped_mailbox(const mapped_mailbox&) = delete;
  mapped_mailbox& operator=(const mapped_mailbox&) = delete;
  ~mapped_mailbox() {
    if (*this) munmap(page_, sizeof(mailbox));
  }

  explicit operator bool() const { return page_ != MAP_FAILED; }
  mailbox* operator->() const { return static_cast<mailbox*>(page_); }

 private:
  void* page_ = MAP_FAILED;
};

struct request {
  request(std::string id, const fs::path& path) : process{std::move(id)}, box{path} {}

  std::string process;
  mapped_mailbox box;
  std::uint32_t ticket = 0;
};

}  // namespace

bool short_sleep() {
  std::this_thread::sleep_for(2ms);
  return true;
}

job job::of_launcher(pid_t launcher) {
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

job::answers job::ask(std::uint32_t what, const waiting& wait, std::uint32_t table_lines) const {
  std::list<request> requests;
  for (const std::string& process : with(markers::mailbox)) {
    if (!is_running(process)) continue;
    if (!requests.emplace_back(process, path_of(markers::mailbox, process)).box)
      requests.pop_back();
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

void job::await_ending() const {
  const auto deadline = steady_clock::now() + 11s;  // they give up after 10
  for (const std::string& process : with(markers::mailbox)) {
    const mapped_mailbox box{path_of(markers::mailbox, process)};
    while (box && box->ending && is_running(process) && steady_clock::now() < deadline) {
      short_sleep();
    }
  }
}

bool job::exists() const {
  std::error_code gone;
  return fs::is_directory(folder_, gone);
}

bool job::has(const char* marker) const {
  std::error_code gone;
  return fs::exists(folder_ / marker, gone);
}

bool job::is_running(const std::string& process) const {
  return is_locked(path_of(markers::mailbox, process));
}

std::vector<std::string> job::with(const char* marker) const {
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

std::string job::read(const char* marker, const std::string& process) const {
  std::ifstream file{path_of(marker, process)};
  return {std::istreambuf_iterator<char>{file}, {}};
}

fs::path job::path_of(const char* marker, const std::string& process) const {
  return folder_ / (marker + ("." + process));
}

}  // namespace launcher
