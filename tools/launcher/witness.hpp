// A signal does not say whether it was sent to one process, to its group or to each process of a
// job. So an idle process stands beside the program: what reaches it has reached the program too.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <busytime/detail/os/clock.hpp>
#include <busytime/detail/os/file.hpp>
#include <cerrno>
#include <csignal>
#include <string>
#include <system_error>
#include <vector>

namespace launcher {

namespace detail = busytime::detail;

/// What the witness writes to its stdout for each signal.
struct sighting {
  int signal;
  pid_t sender;
  detail::nanoseconds time;
};

class witness {
 public:
  /// Runs `file` with the caller's signal mask. It gets the program's arguments, so that `pkill -f`
  /// finds both or neither. Throws std::system_error.
  witness(const std::string& file, char** program) {
    std::string name = file.substr(file.rfind('/') + 1);
    std::vector<char*> arguments{name.data()};
    for (; *program != nullptr; ++program) arguments.push_back(*program);
    arguments.push_back(nullptr);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
      throw std::system_error{errno, std::generic_category(), "pipe"};
    sightings_ = detail::move_out_of_the_way(ends[0]);
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addclose(&streams, STDIN_FILENO);
    const int error =
        posix_spawn(&process_, file.c_str(), &streams, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&streams);
    close(ends[1]);
    if (error != 0) throw std::system_error{error, std::generic_category(), "cannot run " + file};
  }
  witness(const witness&) = delete;
  witness& operator=(const witness&) = delete;
  ~witness() {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
    close(sightings_);
  }

  /// Whether the witness has had this signal too, which the launcher has just received.
  [[nodiscard]] bool saw(const siginfo_t& signal) const {
    // `timeout` and systemd signal their own child first, and the others a moment later.
    constexpr detail::nanoseconds moment = 100 * detail::millisecond;
    const detail::nanoseconds earliest = detail::now() - detail::second;
    detail::sleep_for(moment);
    // Pending signals are taken in the order of their numbers, so this one's sighting comes last.
    kill(process_, SIGRTMAX);
    bool seen = false;
    pollfd more{sightings_, POLLIN, 0};
    for (sighting next{}; poll(&more, 1, 1000) > 0 && read(sightings_, &next, sizeof next) > 0;) {
      if (next.time < earliest) continue;
      if (next.sender == getpid()) break;
      seen |= next.signal == signal.si_signo;
    }
    return seen;
  }

 private:
  pid_t process_ = 0;
  int sightings_ = -1;
};

}  // namespace launcher
