#include "witness.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <busytime/detail/os/clock.hpp>
#include <busytime/detail/os/file.hpp>
#include <cerrno>
#include <system_error>
#include <vector>

namespace launcher {

namespace detail = busytime::detail;

witness::witness(const std::string& file, char** program) {
  std::string name = file.substr(file.rfind('/') + 1);
  std::vector<char*> arguments{name.data()};
  for (; *program != nullptr; ++program) arguments.push_back(*program);
  arguments.push_back(nullptr);

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::system_error{errno, std::generic_category(), "pipe"};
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

witness::~witness() {
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
  close(sightings_);
}

bool witness::saw(const siginfo_t& signal) const {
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

}  // namespace launcher
