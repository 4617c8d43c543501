// Files that appear whole or not at all. The functions return 0 or an errno value.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "file.hpp"

BUSYTIME_BEGIN_DETAIL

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
    if (stream_ != nullptr) return static_cast<void>(held_back_ += bytes);
    size_ += static_cast<off_t>(bytes.size());
    // At a rename, ext4 writes out what has no blocks yet.
    if (kept_ == lifetime::interim && !temporary_.empty() && size_ > reserved_) {
      reserved_ = std::max(size_, older_size_ + older_size_ / 64);
      static_cast<void>(::fallocate(file_, FALLOC_FL_KEEP_SIZE, 0, reserved_));
    }
    error_ = write_all(file_, bytes);
  }

  /// Returns the first error.
  [[nodiscard]] int finish() {
    if (error_ != 0) return error_;
    if (stream_ != nullptr) return write_stream(stream_, held_back_);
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
    older_size_ = older.st_size;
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
  std::string held_back_;  ///< from the stream, so that the program's output can't come between
  int file_ = -1, error_ = 0;
  off_t size_ = 0, reserved_ = 0, older_size_ = 0;
};

inline int save(const std::string& path, std::string_view bytes) {
  new_file file{path};
  file.write(bytes);
  return file.finish();
}

BUSYTIME_END_DETAIL
