// The driver crashes on the handle of a destroyed stream or context, so busytime must not pass it
// one.
#pragma once

#include <sys/uio.h>
#include <unistd.h>
#include <cstdint>

#include "../../base/containers/recent_map.hpp"
#include "../../base/mutex.hpp"
#include "../driver.hpp"

BUSYTIME_BEGIN_DETAIL

/// The streams that CUPTI has reported as destroyed, until a new one gets the same handle.
class destroyed_streams {
 public:
  void add(cu::stream stream) {
    if (cu::is_default(stream)) return;
    const lock held{mutex_};
    handles_.set(cu::number_of(stream), 0);
  }

  void remove(cu::stream stream) {
    const lock held{mutex_};
    handles_.erase(cu::number_of(stream));
  }

  void clear() {
    const lock held{mutex_};
    handles_ = recent_map{most};
  }

  [[nodiscard]] bool contains(cu::stream stream) const {
    const lock held{mutex_};
    return handles_.get(cu::number_of(stream)) != none;
  }

 private:
  static constexpr std::size_t most = 65536;

  mutable mutex mutex_{lock_rank::leaf};
  recent_map handles_{most};
};

/// Without CUPTI nothing reports a destruction, and the manual's rule is to close a scope first. As
/// a net under that rule: the first word behind a handle changes when it is destroyed. The kernel
/// fetches it, so the handle is never dereferenced here. 0 if the kernel refuses.
inline std::uintptr_t fingerprint_of(void* handle) {
  if (cu::number_of(handle) <= cu::per_thread_stream) return 0;
  std::uintptr_t word = 0;
  const iovec into{&word, sizeof word}, from{handle, sizeof word};
  process_vm_readv(getpid(), &into, 1, &from, 1, 0);
  return word;
}

BUSYTIME_END_DETAIL
