// A log that gets whole lines. It is opened for each line, so it can be rotated or removed.
#pragma once

#include <sys/file.h>
#include <string>
#include <string_view>

#include "clock.hpp"
#include "new_file.hpp"

BUSYTIME_BEGIN_DETAIL

/// Processes that share a file take turns. On a file system without locks they do without.
inline int lock_in_turn(int file) {
  const nanoseconds deadline = now() + second;
  while (::flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (now() >= deadline) return EBUSY;
    sleep_for(millisecond);
  }
  return 0;
}

inline int append_locked(int file, std::string_view line) {
  struct stat before {};
  if (::fstat(file, &before) != 0) return errno;
  // A process that was killed in the middle of its line must not spoil the next one too.
  char last = '\n';
  const bool torn = ::pread(file, &last, 1, before.st_size - 1) == 1 && last != '\n';
  int error = torn ? write_all(file, "\n") : 0;
  if (error == 0) error = write_all(file, line);
  // Network file systems report a full disk only now.
  if (error == 0 && ::fdatasync(file) != 0 && errno != EINVAL) error = errno;
  return error != 0 && ::ftruncate(file, before.st_size) != 0 ? errno : error;
}

/// A regular file gets all of `line` or none. Returns 0 or an errno value.
inline int append_line(const std::string& path, std::string_view line) {
  if (path.find('\0') != std::string::npos) return EINVAL;
  if (struct stat older{};
      ::stat(path.c_str(), &older) == 0 && (!S_ISREG(older.st_mode) || stream_into(older))) {
    return save(path, line);
  }
  const int file =
      ::open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
  if (file < 0) return errno;
  int error = lock_in_turn(file);
  if (error == 0) error = append_locked(file, line);
  ::flock(file, LOCK_UN);  // a child that was forked meanwhile shares the lock
  ::close(file);
  return error;
}

BUSYTIME_END_DETAIL
