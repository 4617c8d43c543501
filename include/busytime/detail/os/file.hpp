// Files that appear whole or not at all. The functions return 0 or an errno value.
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdio>
#include <ctime>
#include <string>
#include <string_view>

#include "../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL

/// While one lives, a closed pipe or a file-size limit fails this thread's write and does not kill
/// the program.
class write_signals_held {
 public:
  write_signals_held() {
    sigemptyset(&held_);
    pthread_sigmask(SIG_BLOCK, nullptr, &before_);
    // A signal that the program blocks itself is the program's to collect.
    for (const int number : {SIGPIPE, SIGXFSZ}) {
      if (sigismember(&before_, number) == 0) sigaddset(&held_, number);
    }
    pthread_sigmask(SIG_BLOCK, &held_, nullptr);
  }

  write_signals_held(const write_signals_held&) = delete;
  write_signals_held& operator=(const write_signals_held&) = delete;

  ~write_signals_held() {
    const timespec no_wait{};
    while (sigtimedwait(&held_, nullptr, &no_wait) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t held_{}, before_{};
};

BUSYTIME_COLD int write_stream(std::FILE* to, std::string_view bytes) {
  const write_signals_held held;
  errno = 0;
  if (std::fwrite(bytes.data(), 1, bytes.size(), to) == bytes.size() && std::fflush(to) == 0) {
    return 0;
  }
  return errno != 0 ? errno : EIO;
}

/// Writes and closes.
BUSYTIME_COLD int finish_file(int file, std::string_view bytes) {
  const write_signals_held held;
  int error = 0;
  while (!bytes.empty() && error == 0) {
    const ssize_t written = ::write(file, bytes.data(), bytes.size());
    if (written > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (written == 0 || errno != EINTR) {
      error = written == 0 ? EIO : errno;
    }
  }
  // Network file systems report a full disk only now. Pipes and devices cannot be synchronised.
  if (error == 0 && ::fsync(file) != 0 && errno != EINVAL && errno != EROFS) error = errno;
  if (::close(file) != 0 && error == 0 && errno != EINTR) error = errno;
  return error;
}

/// For a device or a pipe, which renaming would destroy.
BUSYTIME_COLD int write_in_place(const std::string& path, std::string_view bytes) {
  // Opening a pipe that nobody reads must fail, not hang.
  const int file = ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  if (file < 0) return errno;
  ::fcntl(file, F_SETFL, 0);
  return finish_file(file, bytes);
}

/// With its final slash; empty for a bare name.
inline std::string_view folder_of(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

/// Where `path` leads, also if nothing is there yet, so that a link is kept and its target written.
BUSYTIME_COLD std::string behind_links(const std::string& path) {
  std::string target = path;
  char link[PATH_MAX];
  for (int hops = 0; hops < 40; ++hops) {
    const ssize_t size = ::readlink(target.c_str(), link, sizeof link);
    if (size <= 0) break;
    target =
        concat({link[0] == '/' ? "" : folder_of(target), {link, static_cast<std::size_t>(size)}});
  }
  return target;
}

/// `older` is the file being replaced, if any; the new one takes over its permissions.
BUSYTIME_COLD int replace_file(const std::string& target, const struct stat* older,
                               std::string_view bytes) {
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
  int error = finish_file(file, bytes);
  if (error == 0 && std::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) ::unlink(temporary.c_str());
  return error;
}

BUSYTIME_COLD int save(const std::string& path, std::string_view bytes) {
  if (path.find('\0') != std::string::npos) return EINVAL;
  struct stat older {};
  if (::stat(path.c_str(), &older) != 0) {
    return errno == ENOENT ? replace_file(behind_links(path), nullptr, bytes) : errno;
  }
  // A link to /dev/stdout may end at the program's redirected output, which must not be replaced.
  for (std::FILE* stream : {stdout, stderr}) {
    struct stat open {};
    if (::fstat(stream == stdout ? STDOUT_FILENO : STDERR_FILENO, &open) == 0 &&
        open.st_dev == older.st_dev && open.st_ino == older.st_ino) {
      return write_stream(stream, bytes);
    }
  }
  if (!S_ISREG(older.st_mode)) return write_in_place(path, bytes);
  if (::access(path.c_str(), W_OK) != 0) return errno;
  return replace_file(behind_links(path), &older, bytes);
}

BUSYTIME_END_DETAIL
