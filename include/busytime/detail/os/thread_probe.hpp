// Tells what another thread of this process is doing, without disturbing it.
#pragma once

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
  return read_clock(static_cast<clockid_t>(id));
}

/// False also if that can't be told. It allocates nothing, and is no cancellation point.
inline bool is_awake(int thread) noexcept {
  char path[64]{}, text[64]{};
  std::snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  syscall(SYS_read, file, text, sizeof text - 1);
  syscall(SYS_close, file);
  const char* after_name = std::strrchr(text, ')');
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

class thread_probe {
 public:
  explicit thread_probe(int thread) : thread_{thread} {
    error_ = open(system_call_, "syscall");
    open(scheduler_, "schedstat");
    open(transfers_, "io");
  }
  thread_probe(const thread_probe&) = delete;
  thread_probe& operator=(const thread_probe&) = delete;
  ~thread_probe() {
    for (kept_descriptor* file : {&transfers_, &scheduler_, &system_call_}) file->close();
  }

  /// Updates `state`. A kernel without schedstat or io leaves their amounts at 0.
  bool read(thread_reading& state) {
    file_text text{};
    if (!system_call_.is_ours()) return false;
    const ssize_t length = read_again(system_call_, text);
    if (length < 0) error_ = errno;
    if (length <= 0) return false;
    state.time = now();
    state.blocked_in = text[0] == 'r' ? thread_reading::runnable : std::strtol(text, nullptr, 10);
    const nanoseconds on_cpu = cpu_time_of(thread_);
    if (std::exchange(state.on_cpu, on_cpu) == on_cpu) return true;
    state.in_user_mode = cpu_time_of(thread_, cpu_clock::user);
    state.in_kernel = cpu_time_of(thread_, cpu_clock::user_and_kernel) - state.in_user_mode;
    std::int64_t unused = 0;
    read_numbers(scheduler_, {&unused, &state.queued, &state.time_slices});
    read_numbers(transfers_, {&state.reads.bytes, &state.writes.bytes, &state.reads.calls,
                              &state.writes.calls});
    return true;
  }

  /// Why `read` has failed.
  [[nodiscard]] int error() const { return error_ != 0 ? error_ : EBADF; }

 private:
  using file_text = char[256];

  /// Returns 0 or an errno value.
  int open(kept_descriptor& file, const char* name) const {
    const std::string path = concat({"/proc/self/task/", std::to_string(thread_), "/", name});
    const int opened = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (opened < 0) return errno;
    file.keep(opened);
    return 0;
  }

  static ssize_t read_again(const kept_descriptor& file, file_text& zeroed) {
    return file.number >= 0 ? ::pread(file.number, zeroed, sizeof zeroed - 1, 0) : 0;
  }

  /// The first numbers in the file, if it can be read.
  static void read_numbers(const kept_descriptor& file, std::initializer_list<std::int64_t*> into) {
    file_text text{};
    if (read_again(file, text) <= 0) return;
    char* at = text;
    for (std::int64_t* number : into) {
      *number = std::strtoll(at + std::strcspn(at, "0123456789"), &at, 10);
    }
  }

  int thread_, error_ = 0;
  kept_descriptor system_call_, scheduler_, transfers_;
};

BUSYTIME_END_DETAIL
