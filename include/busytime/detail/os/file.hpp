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
#include <utility>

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

/// An interim file is soon replaced, and need never reach the disk.
enum class lifetime : std::uint8_t { lasting, interim };

/// Takes the place of the file at its path when it is finished.
class new_file {
 public:
  explicit new_file(const std::string& path, lifetime kept = lifetime::lasting) : kept_{kept} {
    error_ = open(path);
  }
  new_file(const new_file&) = delete;
  new_file& operator=(const new_file&) = delete;
  ~new_file() {
    if (file_ >= 0) ::close(file_);
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  void write(std::string_view bytes) {
    if (error_ != 0) return;
    const auto size = static_cast<off_t>(bytes.size());
    // At a rename, ext4 writes out what has no blocks yet.
    if (kept_ == lifetime::interim && !temporary_.empty())
      static_cast<void>(::fallocate(file_, 0, size_, size));
    error_ = stream_ != nullptr ? write_stream(stream_, bytes) : write_all(file_, bytes);
    size_ += size;
  }

  /// Returns the first error.
  [[nodiscard]] int finish() {
    if (error_ != 0 || stream_ != nullptr) return error_;
    // Network file systems report a full disk only now. Pipes and devices cannot be synchronised.
    if (kept_ == lifetime::lasting && ::fsync(file_) != 0 && errno != EINVAL && errno != EROFS)
      return errno;
    if (::close(std::exchange(file_, -1)) != 0 && errno != EINTR) return errno;
    if (!temporary_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) return errno;
    temporary_.clear();
    return 0;
  }

 private:
  int open(const std::string& path) {
    if (path.find('\0') != std::string::npos) return EINVAL;
    struct stat older {};
    if (::stat(path.c_str(), &older) != 0) return errno == ENOENT ? open_beside(path) : errno;
    // A link to /dev/stdout may end at the program's redirected output, which must not be replaced.
    stream_ = stream_into(older);
    if (stream_ != nullptr) return 0;
    if (!S_ISREG(older.st_mode)) {
      // Renaming would destroy a device or a pipe. One that nobody reads must fail, not hang.
      file_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
      return file_ < 0 ? errno : 0;
    }
    const int error = ::access(path.c_str(), W_OK) != 0 ? errno : open_beside(path);
    if (error == 0) ::fchmod(file_, older.st_mode & 0777U);
    return error;
  }

  /// Not mkstemp: its files are private, and the umask cannot be read without changing it.
  int open_beside(const std::string& path) {
    target_ = behind_links(path);
    for (int attempt = 0; file_ < 0; ++attempt) {
      std::string name = concat({folder_of(target_), ".busytime-", std::to_string(::getpid()), "-",
                                 std::to_string(attempt), ".tmp"});
      file_ = ::open(name.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
      if (file_ < 0 && (errno != EEXIST || attempt == 10000)) return errno;
      if (file_ >= 0) temporary_ = std::move(name);
    }
    return 0;
  }

  const write_guard held_;
  lifetime kept_;
  std::string target_, temporary_;  ///< empty if it is written in place
  std::FILE* stream_ = nullptr;
  int file_ = -1, error_ = 0;
  off_t size_ = 0;
};

inline int save(const std::string& path, std::string_view bytes) {
  new_file file{path};
  file.write(bytes);
  return file.finish();
}

BUSYTIME_END_DETAIL
