// What is known of the streams that scopes are given: their contexts, captures and ends. An event
// on a stream that is being captured or is gone would harm the program.
#pragma once

#include <atomic>
#include <string>

#include "../threads/thread_state.hpp"
#include "dead_handles.hpp"
#include "event_pair.hpp"

BUSYTIME_BEGIN_DETAIL

struct timed_stream {
  cu::stream handle;
  cu::context context;
  unsigned long long context_id;
  std::uint64_t epoch;  ///< in which this was learnt; 0 if it must be asked again
  queued_pairs* queue;
};

class timed_streams {
 public:
  timed_streams(const driver_api& driver, diagnostics& log) : driver_{driver}, log_{log} {}

  /// Whether what was learnt of a stream in `epoch` still holds.
  [[nodiscard]] bool is_as_it_was(std::uint64_t epoch, cu::stream stream,
                                  cu::context context) const {
    if (epoch != epoch_ || !watched) return false;
    cu::context current = context;
    if (cu::is_default(stream) && driver_.get_context(&current) != cu::success) return false;
    return current == context;
  }

  /// False if no event may be recorded on the stream now.
  bool examine(timed_stream& stream) {
    const std::uint64_t epoch = epoch_;
    const bool calm = captures_ == 0;
    if (driver_.is_capturing(stream.handle)) {
      if (calm && captures_ == 0) capture_began();  // before tracing did
      return false;
    }
    if (driver_.get_context_id(stream.context, &stream.context_id) != cu::success) return false;
    stream.epoch = calm ? epoch : 0;
    return true;
  }

  /// Warns if CUPTI has reported that the stream was destroyed.
  bool is_destroyed(cu::stream stream, const char* user) {
    if (!watched || cu::is_default(stream) || !destroyed.contains(stream)) return false;
    log_.warn(std::string{user} + " was given a stream that has been destroyed");
    return true;
  }

  void capture_began() {
    ++captures_;
    ++epoch_;
  }
  void capture_ended() { decrement_unless_zero(captures_); }

  [[nodiscard]] bool has_captures() const { return captures_ != 0; }

  /// For when streams may have come and gone unreported.
  void forget() {
    destroyed.clear();
    ++epoch_;
  }

  /// A stream or context is about to go, so all that was learnt must be asked again.
  void begin_epoch() { ++epoch_; }

  destroyed_streams destroyed;
  /// Callbacks tell of captures and of the end of streams and contexts, so the driver need not be
  /// asked at every scope.
  std::atomic<bool> watched{false};

 private:
  const driver_api& driver_;
  diagnostics& log_;
  std::atomic<std::uint64_t> epoch_{1};
  std::atomic<int> captures_{0};
};

BUSYTIME_END_DETAIL
