// Descriptors, paths and guarded writes. A write returns 0 or an errno value.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

#include "../base/strings.hpp"
#include "../base/write_guard.hpp"
#include "process.hpp"

BUSYTIME_BEGIN_DETAIL

/// Says something on stderr.
inline void complain(const std::string& message) {
  write_stream(stderr, "busytime: " + message + '\n');
}

/// On a non-blocking pipe, gives up with ETIMEDOUT if the reader takes nothing for `patience_ms`.
inline int write_all(int file, std::string_view bytes, int patience_ms = 10000) {
  const write_guard held;
  while (!bytes.empty()) {
    const ssize_t written = ::write(file, bytes.data(), bytes.size());
    if (written > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (written < 0 && errno == EAGAIN) {
      pollfd room{file, POLLOUT, 0};
      if (::poll(&room, 1, patience_ms) == 0) return ETIMEDOUT;
    } else if (written == 0 || errno != EINTR) {
      return written == 0 ? EIO : errno;
    }
  }
  return 0;
}

/// Moves a descriptor above the numbers that a program is likely to reuse, where limits allow.
inline int move_out_of_the_way(int file) {
  const int moved = ::fcntl(file, F_DUPFD_CLOEXEC, 512);
  if (moved < 0) return file;
  ::close(file);
  return moved;
}

/// Whether a descriptor is still that of the same file: the program may close any, and reuse it.
inline bool is_open_as(int file, const struct stat& identity) {
  struct stat found {};
  return ::fstat(file, &found) == 0 && found.st_dev == identity.st_dev &&
         found.st_ino == identity.st_ino;
}

/// A descriptor that stays open while the program runs.
struct kept_descriptor {
  void keep(int opened) {
    number = move_out_of_the_way(opened);
    ::fstat(number, &identity);
  }

  [[nodiscard]] bool is_ours() const { return is_open_as(number, identity); }

  void close() {
    if (is_ours()) ::close(number);
    number = -1;
  }

  int number = -1;
  struct stat identity {};
};

/// With its final slash; empty for a bare name.
inline std::string_view folder_of(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

/// A file must not follow the program from folder to folder. An empty path stays empty.
inline std::string absolute_path(const std::string& path) {
  const std::string folder = path.empty() || path[0] == '/' ? "" : link_target("/proc/self/cwd");
  return folder.empty() ? path : concat({folder, "/", path});
}

/// Where `path` leads, also if nothing is there yet, so that a link is kept and its target written.
inline std::string behind_links(std::string path) {
  for (int hops = 0; hops < 40; ++hops) {
    const std::string link = link_target(path.c_str());
    if (link.empty()) break;
    path = concat({link[0] == '/' ? "" : folder_of(path), link});
  }
  return path;
}

/// stdout or stderr, if that writes into `file`; else null.
inline std::FILE* stream_into(const struct stat& file) {
  for (std::FILE* stream : {stdout, stderr}) {
    if (is_open_as(stream == stdout ? STDOUT_FILENO : STDERR_FILENO, file)) return stream;
  }
  return nullptr;
}

BUSYTIME_END_DETAIL
