// Files that appear whole or not at all. The functions return 0 or an errno value.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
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

/// An interim file is soon replaced, and need never reach the disk.
enum class lifetime : std::uint8_t { lasting, interim };

/// Writes and closes.
inline int finish_file(int file, std::string_view bytes, lifetime kept = lifetime::lasting) {
  if (kept == lifetime::interim) {
    // At a rename, ext4 writes out what has no blocks yet.
    const write_guard held;
    static_cast<void>(::fallocate(file, 0, 0, static_cast<off_t>(bytes.size())));
  }
  int error = write_all(file, bytes);
  // Network file systems report a full disk only now. Pipes and devices cannot be synchronised.
  if (error == 0 && kept == lifetime::lasting && ::fsync(file) != 0 && errno != EINVAL &&
      errno != EROFS) {
    error = errno;
  }
  if (::close(file) != 0 && error == 0 && errno != EINTR) error = errno;
  return error;
}

/// For a device or a pipe, which renaming would destroy.
inline int write_in_place(const std::string& path, std::string_view bytes) {
  // Opening a pipe that nobody reads must fail, not hang.
  const int file = ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  return file < 0 ? errno : finish_file(file, bytes);
}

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

/// `older` is the file being replaced, if any; the new one takes over its permissions.
inline int replace_file(const std::string& target, const struct stat* older, std::string_view bytes,
                        lifetime kept) {
  std::string temporary;
  int file = -1;
  // Not mkstemp: its files are private, and the umask cannot be read without changing it.
  for (int attempt = 0; file < 0; ++attempt) {
    temporary = concat({folder_of(target), ".busytime-", std::to_string(::getpid()), "-",
                        std::to_string(attempt), ".tmp"});
    file = ::open(temporary.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
    if (file < 0 && (errno != EEXIST || attempt == 10000)) return errno;
  }
  if (older != nullptr) ::fchmod(file, older->st_mode & 0777U);
  int error = finish_file(file, bytes, kept);
  if (error == 0 && std::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) ::unlink(temporary.c_str());
  return error;
}

/// stdout or stderr, if that writes into `file`; else null.
inline std::FILE* stream_into(const struct stat& file) {
  for (std::FILE* stream : {stdout, stderr}) {
    if (is_open_as(stream == stdout ? STDOUT_FILENO : STDERR_FILENO, file)) return stream;
  }
  return nullptr;
}

inline int save_as(lifetime kept, const std::string& path, std::string_view bytes) {
  if (path.find('\0') != std::string::npos) return EINVAL;
  struct stat older {};
  if (::stat(path.c_str(), &older) != 0) {
    return errno == ENOENT ? replace_file(behind_links(path), nullptr, bytes, kept) : errno;
  }
  // A link to /dev/stdout may end at the program's redirected output, which must not be replaced.
  if (std::FILE* stream = stream_into(older)) return write_stream(stream, bytes);
  if (!S_ISREG(older.st_mode)) return write_in_place(path, bytes);
  if (::access(path.c_str(), W_OK) != 0) return errno;
  return replace_file(behind_links(path), &older, bytes, kept);
}

inline int save(const std::string& path, std::string_view bytes) {
  return save_as(lifetime::lasting, path, bytes);
}

BUSYTIME_END_DETAIL
