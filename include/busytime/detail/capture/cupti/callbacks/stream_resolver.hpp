// Tells which of CUPTI's streams a handle stands for.
#pragma once

#include <atomic>

#include "../../threads/per_thread.hpp"
#include "../kernels/kernel_facts.hpp"
#include "../library/cupti_api.hpp"

BUSYTIME_BEGIN_DETAIL

class stream_resolver {
 public:
  struct known_stream {
    cu::stream handle;
    std::uint32_t context, generation;
    std::uint64_t key;
    std::uint8_t flags;
  };

  stream_resolver(const driver_api& driver, const cupti_api& api, context_table& contexts)
      : driver_{driver}, api_{api}, contexts_{contexts} {}

  /// The key is 0 if the stream can't be told. `context` and its id are the current ones.
  const known_stream& resolve(thread_state& me, cu::stream handle, cu::context context,
                              std::uint32_t context_id) {
    cache& own = caches_[me];
    // Each thread has a per-thread default stream of its own.
    if (own.linux_id != me.linux_id.load(std::memory_order_relaxed)) own = {me.linux_id, {}};
    known_stream& known = own.streams[cu::number_of(handle) * golden_ratio >> 58U];
    const std::uint32_t generation = generation_.load(std::memory_order_relaxed);
    if (known.handle != handle || known.context != context_id || known.generation != generation ||
        known.key == 0) {
      known = {handle, context_id, generation, 0, 0};
      look_up(me, known, context);
    }
    return known;
  }

  /// The same without the cache, outside a callback.
  std::uint64_t key_of(thread_state& me, cu::stream handle) const {
    known_stream stream{handle, 0, 0, 0, 0};
    cu::context context = nullptr;
    if (driver_.get_context(&context) == cu::success) look_up(me, stream, context);
    return stream.key;
  }

  /// The key that stands for all streams of a context; a null one is the current one.
  std::uint64_t key_of_context(thread_state& me, void* handle, bool green) const {
    const own_calls ours{me};
    auto* context = static_cast<cu::context>(handle);
    if (green && (driver_.context_from_green == nullptr ||
                  driver_.context_from_green(&context, handle) != cu::success)) {
      return 0;
    }
    if (context == nullptr) driver_.get_context(&context);
    std::uint32_t id = 0;
    return api_.get_context_id(context, &id) == cupti::success ? stream_key(id, all_streams) : 0;
  }

  /// Handles may be used again once a stream or context has been destroyed.
  void forget() { ++generation_; }

 private:
  struct cache {
    int linux_id;
    known_stream streams[64];
  };

  [[gnu::noinline]] void look_up(thread_state& me, known_stream& stream,
                                 cu::context context) const {
    const own_calls ours{me};
    // Some questions about a stream end its capture.
    if (driver_.is_capturing(stream.handle)) return;
    const bool is_default = cu::is_default(stream.handle);
    const bool is_per_thread = cu::number_of(stream.handle) == cu::per_thread_stream;
    unsigned flags = 0;
    std::uint32_t context_id = 0;
    std::uint32_t id = 0;
    if (!is_default && (driver_.get_stream_context(stream.handle, &context) != cu::success ||
                        driver_.get_stream_flags(stream.handle, &flags) != cu::success)) {
      return;
    }
    if (context == nullptr || api_.get_context_id(context, &context_id) != cupti::success ||
        api_.get_stream_id(context, is_default ? nullptr : stream.handle, is_per_thread ? 1 : 0,
                           &id) != cupti::success) {
      return;
    }
    stream.key = stream_key(context_id, id);
    contexts_.set_device(api_, context);
    cu::device_resource resource{};
    if (driver_.get_context_resource != nullptr &&
        contexts_.multiprocessors_of(context_id) == none) {
      driver_.get_context_resource(context, &resource, cu::sm_resource);
      contexts_.set(context_id, resource.multiprocessors);
    }
    if ((flags & cu::non_blocking_stream) == 0) {
      stream.flags = is_default && !is_per_thread ? leave_note::legacy : leave_note::blocking;
    }
  }

  const driver_api& driver_;
  const cupti_api& api_;
  context_table& contexts_;
  per_thread<cache> caches_;
  std::atomic<std::uint32_t> generation_{1};
};

BUSYTIME_END_DETAIL
