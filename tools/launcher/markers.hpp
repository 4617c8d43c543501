// The program's processes report their state to the launcher by creating marker files in a
// folder that the launcher makes. Unlike a pipe, this also works for children that close their
// file descriptors.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace markers {

constexpr const char* folder_variable = "BUSYTIME_RUN_NOTES";
constexpr const char* folder_prefix = "busytime-run.";
/// Set by --no-handlers.
constexpr const char* no_handlers_variable = "BUSYTIME_RUN_NO_HANDLERS";

constexpr const char* not_started = "not-started";  ///< the program could not be executed
constexpr const char* used_cuda = "used-cuda";
constexpr const char* child_used_cuda = "child-used-cuda";
constexpr const char* report_failed = "report-failed";

// These are followed by ".<pid>".
constexpr const char* report_pending = "report-pending";
/// Holds a `mailbox`, and is locked for as long as its process listens.
constexpr const char* mailbox = "mailbox";
constexpr const char* text = "text";
constexpr const char* signal_text = "signal-text";
constexpr const char* table = "table";

/// Empty when the process was not started by the launcher.
inline std::string path_of(const std::string& marker) {
  const char* folder = secure_getenv(folder_variable);
  return folder != nullptr ? folder + ("/" + marker) : "";
}

inline void create(const std::string& marker) {
  const int file = open(path_of(marker).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file >= 0) close(file);
}

inline std::string of_this_process(const char* marker) {
  return marker + ("." + std::to_string(getpid()));
}

}  // namespace markers
