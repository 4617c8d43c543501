// A file that is appended to for the life of a process, whatever the program does meanwhile.
#pragma once

#include <sys/file.h>
#include <cstring>
#include <string>
#include <string_view>

#include "file.hpp"

BUSYTIME_BEGIN_DETAIL

/// The functions return why they failed, or nothing. After a failure the file is closed.
class growing_file {
 public:
  static constexpr const char* in_use = "another process is writing it";

  /// Empties the file, unless another process has it open in this way.
  std::string open(const std::string& path) {
    const int file =
        ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (file < 0) return errno == ENXIO ? "it is a pipe that nobody reads" : std::strerror(errno);
    file_.keep(file);
    if (::flock(file_.number, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      return give_up(in_use);
    return cut_to_size() ? "" : give_up(std::strerror(errno));
  }

  /// A regular file gets all of `bytes` or none.
  std::string append(std::string_view bytes) {
    constexpr int patience_ms = 1000;
    if (!file_.is_ours()) return give_up("the program has closed its file descriptor");
    if (const int error = write_all(file_.number, bytes, patience_ms); error != 0) {
      cut_to_size();
      return give_up(error == ETIMEDOUT ? "its reader has stopped reading" : std::strerror(error));
    }
    size_ += static_cast<off_t>(bytes.size());
    return {};
  }

  void close() { file_.close(); }

 private:
  bool cut_to_size() const {
    return !S_ISREG(file_.identity.st_mode) || ::ftruncate(file_.number, size_) == 0;
  }

  std::string give_up(std::string why) {
    close();
    return why;
  }

  kept_descriptor file_;
  off_t size_ = 0;
};

BUSYTIME_END_DETAIL
