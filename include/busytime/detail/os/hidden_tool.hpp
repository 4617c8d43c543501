// Runs another program in such a way that this one can't tell.
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <climits>
#include <csignal>
#include <string>
#include <vector>

#include "../base/containers/vector.hpp"
#include "clock.hpp"

// ThreadSanitizer takes `clone` for a fork, and leaves glibc's other name for it alone.
extern "C" int __clone(int (*run)(void*), void* stack, int flags, void* argument, ...);

BUSYTIME_BEGIN_DETAIL

/// A child that runs a program sends SIGCHLD, and the program's own `wait` would find it. One that
/// only shares our memory does neither, so such a child is the parent of the tool.
class hidden_tool {
 public:
  /// `command` begins with a path. The tool gets no environment, and is killed at `deadline`. The
  /// calling thread must have all signals blocked.
  hidden_tool(const std::vector<std::string>& command, nanoseconds deadline) : deadline_{deadline} {
    for (const std::string& word : command) words_.push_back(const_cast<char*>(word.c_str()));
    words_.push_back(nullptr);
    if (file_ < 0) return;
    vector<char> stack(std::size_t{1} << 18U);
    const int child = __clone(supervise, stack.end(), CLONE_VM | CLONE_VFORK, this);
    int status = 0;
    has_succeeded = child > 0 && waitpid(child, &status, __WALL) == child && status == 0;
    for (ssize_t length = 0; (length = pread(file_, stack.data(), stack.size(),
                                             static_cast<off_t>(output.size()))) > 0;) {
      output.append(stack.data(), static_cast<std::size_t>(length));
    }
    close(file_);
  }

  bool has_succeeded = false;
  std::string output;

 private:
  /// It has the thread-local variables of the thread that waits for it, and must take no lock.
  static int supervise(void* self) {
    constexpr long close_range = 436;  // on every architecture
    auto& tool = *static_cast<hidden_tool*>(self);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGCHLD, SIG_DFL);
    if (dup2(tool.file_, STDOUT_FILENO) < 0 || fcntl(STDOUT_FILENO, F_SETFD, 0) < 0) return 1;
    const int nowhere = open("/dev/null", O_RDWR);
    if (dup2(nowhere, STDIN_FILENO) < 0 || dup2(nowhere, STDERR_FILENO) < 0) return 1;
    // A pipe or socket that the program closes meanwhile must not stay open here.
    if (syscall(close_range, 3L, long{INT_MAX}, 0L) != 0) {
      for (int file = 3; file < 65536; ++file) close(file);  // before Linux 5.9
    }
    // The tool outlives us if the program ends, and must then end by itself.
    const rlimit seconds{15, 15};
    setrlimit(RLIMIT_CPU, &seconds);
    pid_t child = 0;
    char** const no_variables = &tool.words_.back();
    if (posix_spawn(&child, tool.words_[0], nullptr, nullptr, tool.words_.data(), no_variables) !=
        0)
      return 1;
    int status = 0;
    for (; waitpid(child, &status, WNOHANG) == 0; sleep_for(millisecond)) {
      if (now() > tool.deadline_) kill(child, SIGKILL);
    }
    return status != 0 ? 1 : 0;
  }

  const int file_ = memfd_create("busytime", MFD_CLOEXEC);
  const nanoseconds deadline_;
  vector<char*> words_;
};

BUSYTIME_END_DETAIL
