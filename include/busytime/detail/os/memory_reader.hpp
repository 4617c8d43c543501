// Reads memory of this process that another thread may be changing or freeing.
#pragma once

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>

#include "thread_probe.hpp"

BUSYTIME_BEGIN_DETAIL

/// The kernel does the reading, so a bad address gives zeros and no fault.
class memory_reader {
 public:
  /// Until the next call, a value may be as old as this one.
  void forget() {
    for (block& each : blocks_) each.number = 0;
    thread_ = 0;
  }

  template <class T = std::uintptr_t>
  T at(std::uintptr_t address) {
    T value{};
    block& kept = blocks_[address / block_size % block_count];
    if (address < block_size || address % sizeof value != 0) return value;
    if (kept.number != address / block_size) {
      kept.number = address / block_size;
      read(kept.bytes, kept.number * block_size, block_size);
    }
    std::memcpy(&value, kept.bytes + address % block_size, sizeof value);
    return value;
  }

  std::string bytes_at(std::uintptr_t address, std::size_t size) {
    std::string bytes(size, '\0');
    read(bytes.data(), address, size);
    return bytes;
  }

  /// Up to the first zero.
  std::string text_at(std::uintptr_t address) {
    std::string text;
    while (const char letter = at<char>(address + text.size())) text += letter;
    return text;
  }

  int refusal = 0;  ///< an errno value, once a sandbox has refused the system call

 private:
  static constexpr std::size_t block_size = 1024, block_count = 8;

  struct block {
    std::uintptr_t number = 0;
    char bytes[block_size]{};
  };

  void read(char* into, std::uintptr_t address, std::size_t size) {
    // The id of the process would fail once its main thread has ended.
    if (thread_ == 0) thread_ = thread_id();
    // NOLINTNEXTLINE(performance-no-int-to-ptr): only the kernel follows it
    const iovec to{into, size}, from{reinterpret_cast<void*>(address), size};
    const long length = syscall(SYS_process_vm_readv, thread_, &to, 1L, &from, 1L, 0L);
    if (length < 0 && errno != EFAULT) refusal = errno;
    if (length != static_cast<long>(size)) std::memset(into, 0, size);
  }

  block blocks_[block_count];
  int thread_ = 0;
};

BUSYTIME_END_DETAIL
