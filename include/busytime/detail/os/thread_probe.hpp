// Tells what another thread of this process is doing, without disturbing it.
#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

#include "clock.hpp"
#include "file.hpp"

BUSYTIME_BEGIN_DETAIL

inline int thread_id() noexcept { return static_cast<int>(syscall(SYS_gettid)); }

enum class cpu_clock : unsigned { user_and_kernel, user, exact };

/// pthread_getcpuclockid makes its id in the same way, but only for the exact clock, and only of a
/// thread that is known to be alive.
inline nanoseconds cpu_time_of(int thread, cpu_clock which = cpu_clock::exact) noexcept {
  constexpr unsigned of_thread = 4;
  const unsigned id =
      ~static_cast<unsigned>(thread) << 3U | of_thread | static_cast<unsigned>(which);
  timespec time{};
  clock_gettime(static_cast<clockid_t>(id), &time);
  return time.tv_sec * second + time.tv_nsec;
}

/// False also if that can't be told. It allocates nothing, and is no cancellation point.
inline bool is_awake(int thread) noexcept {
  std::array<char, 64> path{}, text{};
  std::snprintf(path.data(), path.size(), "/proc/self/task/%d/stat", thread);
  const long file = syscall(SYS_openat, AT_FDCWD, path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  syscall(SYS_read, file, text.data(), text.size() - 1);
  syscall(SYS_close, file);
  const char* after_name = std::strrchr(text.data(), ')');
  return after_name != nullptr && std::strncmp(after_name, ") S", 3) != 0;
}

/// A thread's state at one time. The amounts are totals since it began.
struct thread_reading {
  static constexpr long runnable = -2;

  struct transfers {
    std::int64_t bytes = 0, calls = 0;  ///< of finished calls
  };

  nanoseconds time = 0;
  long blocked_in = runnable;  ///< the number of a system call, or -1 outside one
  nanoseconds on_cpu = 0;
  nanoseconds in_user_mode = 0, in_kernel = 0;  ///< advance by whole ticks of the scheduler
  nanoseconds queued = 0;                       ///< for a CPU; advances when it gets one
  std::int64_t time_slices = 0;
  transfers reads, writes;
};

/// A small file of /proc that is read again and again.
class proc_file {
 public:
  using text = std::array<char, 256>;

  explicit proc_file(const std::string& path) : file_{::open(path.c_str(), O_RDONLY | O_CLOEXEC)} {
    if (file_ < 0) {
      error = errno;
      return;
    }
    file_ = move_out_of_the_way(file_);
    ::fstat(file_, &identity_);
  }
  proc_file(const proc_file&) = delete;
  proc_file& operator=(const proc_file&) = delete;
  ~proc_file() {
    if (is_ours()) ::close(file_);
  }

  /// The program may have closed the descriptor, and opened a file of its own under that number.
  [[nodiscard]] bool is_ours() const {
    struct stat found {};
    return file_ >= 0 && ::fstat(file_, &found) == 0 && found.st_dev == identity_.st_dev &&
           found.st_ino == identity_.st_ino;
  }

  bool read(text& into) {
    if (file_ < 0) return false;
    const ssize_t length = ::pread(file_, into.data(), into.size() - 1, 0);
    if (length < 0) error = errno;
    into[length > 0 ? static_cast<std::size_t>(length) : 0] = '\0';
    return length > 0;
  }

  int error = 0;  ///< the last errno

 private:
  int file_;
  struct stat identity_ {};
};

class thread_probe {
 public:
  explicit thread_probe(int thread)
      : thread_{thread},
        system_call_{path("syscall")},
        scheduler_{path("schedstat")},
        transfers_{path("io")} {}

  /// Updates `state`. A kernel without schedstat or io leaves their amounts at 0.
  bool read(thread_reading& state) {
    proc_file::text text{};
    if (!system_call_.is_ours() || !system_call_.read(text)) return false;
    state.time = now();
    state.blocked_in =
        text[0] == 'r' ? thread_reading::runnable : std::strtol(text.data(), nullptr, 10);
    const nanoseconds on_cpu = cpu_time_of(thread_);
    if (std::exchange(state.on_cpu, on_cpu) == on_cpu) return true;
    state.in_user_mode = cpu_time_of(thread_, cpu_clock::user);
    state.in_kernel = cpu_time_of(thread_, cpu_clock::user_and_kernel) - state.in_user_mode;
    if (scheduler_.read(text)) {
      const auto fields = numbers_in<3>(text);
      state.queued = fields[1];
      state.time_slices = fields[2];
    }
    if (transfers_.read(text)) {
      const auto fields = numbers_in<4>(text);
      state.reads = {fields[0], fields[2]};
      state.writes = {fields[1], fields[3]};
    }
    return true;
  }

  /// Why `read` has failed.
  [[nodiscard]] int error() const { return system_call_.error != 0 ? system_call_.error : EBADF; }

 private:
  [[nodiscard]] std::string path(const char* name) const {
    return "/proc/self/task/" + std::to_string(thread_) + '/' + name;
  }

  template <std::size_t Count>
  static std::array<std::int64_t, Count> numbers_in(proc_file::text& text) {
    std::array<std::int64_t, Count> numbers{};
    char* at = text.data();
    for (std::int64_t& number : numbers) {
      number = std::strtoll(at + std::strcspn(at, "0123456789"), &at, 10);
    }
    return numbers;
  }

  int thread_;
  proc_file system_call_, scheduler_, transfers_;
};

BUSYTIME_END_DETAIL
