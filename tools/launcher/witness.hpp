// A signal does not say whether it was sent to one process, to its group or to each process of a
// job. So an idle process stands beside the program: what reaches it has reached the program too.
#pragma once

#include <sys/types.h>

#include <busytime/detail/base/time.hpp>
#include <csignal>
#include <string>

namespace launcher {

/// What the witness writes to its stdout for each signal.
struct sighting {
  int signal;
  pid_t sender;
  busytime::detail::nanoseconds time;
};

class witness {
 public:
  /// Runs `file` with the caller's signal mask. It gets the program's arguments, so that `pkill -f`
  /// finds both or neither. Throws std::system_error.
  witness(const std::string& file, char** program);
  witness(const witness&) = delete;
  witness& operator=(const witness&) = delete;
  ~witness();

  /// Whether the witness has had this signal too, which the launcher has just received.
  [[nodiscard]] bool saw(const siginfo_t& signal) const;

 private:
  pid_t process_ = 0;
  int sightings_ = -1;
};

}  // namespace launcher
