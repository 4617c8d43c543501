// The environment and identity of this process.
#pragma once

#include <unistd.h>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// Empty if unset. A set-user-id program takes no settings from its caller.
inline std::string environment(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

inline void set_environment(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 1);
}

inline void unset_environment(const char* name) { unsetenv(name); }

/// Where a symbolic link points; empty if it is none.
inline std::string link_target(const char* path) {
  char target[PATH_MAX]{};
  return readlink(path, target, sizeof target - 1) > 0 ? target : "";
}

inline std::int64_t process_id() noexcept { return getpid(); }

inline std::string host_name() {
  char name[256]{};
  gethostname(name, sizeof name - 1);
  return name;
}

/// Empty if it can't be read.
inline std::string read_small_file(const std::string& path, std::size_t most_bytes = 4096) {
  std::string text(most_bytes, '\0');
  std::FILE* file = std::fopen(path.c_str(), "re");
  text.resize(file != nullptr ? std::fread(text.data(), 1, text.size(), file) : 0);
  if (file != nullptr) std::fclose(file);
  return text;
}

/// The first 4,096 bytes of the program's name and arguments.
inline std::vector<std::string> command_line() {
  const std::string all = read_small_file("/proc/self/cmdline");
  std::vector<std::string> words;
  for (std::size_t at = 0; at < all.size(); at += words.back().size() + 1) {
    words.emplace_back(all.c_str() + at);
  }
  return words;
}

/// The program's name without its arguments, which a process that sets its title puts in there.
inline std::string program_name() {
  const std::vector<std::string> words = command_line();
  const bool is_plain = !words.empty() && words[0].find(' ') == std::string::npos;
  return is_plain ? words[0] : link_target("/proc/self/exe");
}

inline bool is_python() {
  const std::string program = link_target("/proc/self/exe");
  return program.find("/python", program.rfind('/')) != std::string::npos;
}

/// The name of the debugger that this process runs under, if any.
inline std::string debugger_name() {
  const std::string state = read_small_file("/proc/self/status");
  const std::size_t field = state.find("TracerPid:");
  if (field == std::string::npos) return {};
  const long tracer = std::strtol(&state[field + sizeof "TracerPid"], nullptr, 10);
  return read_small_file("/proc/" + std::to_string(tracer) + "/comm");
}

/// Puts back the program's errno.
class errno_guard {
 public:
  errno_guard() = default;
  errno_guard(const errno_guard&) = delete;
  errno_guard& operator=(const errno_guard&) = delete;
  ~errno_guard() { errno = saved_; }

 private:
  int saved_ = errno;
};

BUSYTIME_END_DETAIL
