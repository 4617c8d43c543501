// Keeps the processes that were given the same path from replacing each other's file.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <string>
#include <string_view>

#include "appended_file.hpp"

BUSYTIME_BEGIN_DETAIL

/// A file that is replaced by renaming can't hold a lock, and a lock file would be left over. So
/// the claim is a lock on one byte of the folder, which the file's name picks.
class file_claim {
 public:
  file_claim() = default;
  file_claim(const file_claim&) = delete;
  file_claim& operator=(const file_claim&) = delete;
  ~file_claim() { release(); }

  /// Whether this process may replace `path`: no live process has claimed it, and none has written
  /// it after the Unix time `since`. Without locks in the file system, only the second is known.
  bool take(const std::string& path, nanoseconds since) {
    release();
    struct stat older {};
    const bool exists = ::stat(path.c_str(), &older) == 0;
    if (exists && (!S_ISREG(older.st_mode) || stream_into(older) != nullptr)) return true;

    const std::string target = behind_links(path);
    const std::string_view folder = folder_of(target);
    const int opened = ::open(concat({folder, "."}).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    // A folder may be writable but not readable. Of any other error, the write will tell.
    if (opened < 0 && errno != EACCES) return true;
    folder_.keep(opened);
    // In this order, or another process could write the file and end in between.
    is_held_ = lock_byte(checksum(target.substr(folder.size()))) && !is_newer(path, since);
    return is_held_;
  }

  [[nodiscard]] bool is_held() const { return is_held_; }

  /// A forked child must call this, or the claim would outlive its parent.
  void release() {
    folder_.close();
    is_held_ = false;
  }

 private:
  /// A time far ahead is that of another clock, and would keep every later run away.
  static bool is_newer(const std::string& path, nanoseconds since) {
    struct stat file {};
    if (::stat(path.c_str(), &file) != 0 || file.st_size == 0) return false;
    const nanoseconds written = to_nanoseconds(file.st_mtim);
    return written > since && written < unix_time() + 2 * second;
  }

  /// A folder takes only read locks, which do not exclude each other. So we first ask whether a
  /// write lock would be refused, one process at a time.
  [[nodiscard]] bool lock_byte(off_t byte) const {
    struct flock other = {F_WRLCK, SEEK_SET, byte, 1, 0};
    struct flock own = {F_RDLCK, SEEK_SET, byte, 1, 0};
    lock_in_turn(folder_.number);
    const bool free = ::fcntl(folder_.number, F_OFD_GETLK, &other) != 0 || other.l_type == F_UNLCK;
    if (free) ::fcntl(folder_.number, F_OFD_SETLK, &own);
    ::flock(folder_.number, LOCK_UN);
    return free;
  }

  bool is_held_ = false;
  kept_descriptor folder_;
};

BUSYTIME_END_DETAIL
