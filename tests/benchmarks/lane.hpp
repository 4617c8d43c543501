#pragma once

#include <array>
#include <busytime/results.hpp>
#include <string_view>

#include "kernels.hpp"

namespace bench {

/// What each call of a load is wrapped in.
enum class marks { none, events, scope, scope_with_stream };

/// A stream, and the means to time calls on it in each way.
class lane {
 public:
  explicit lane(marks kind) : marks_{kind} {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    if (kind != marks::events) return;
    for (event_pair& pair : events_) {
      check(cudaEventCreate(&pair.start));
      check(cudaEventCreate(&pair.stop));
    }
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_; }

  /// Makes `calls` marked calls of `launch(stream)`, and waits for their work.
  template <class Launch>
  void run(std::string_view name, long calls, Launch launch) {
    for (long call = 0; call < calls; ++call) {
      if (marks_ == marks::none) {
        launch(stream_);
      } else if (marks_ == marks::scope) {
        BUSYTIME_SCOPE(name);
        launch(stream_);
      } else if (marks_ == marks::scope_with_stream) {
        BUSYTIME_SCOPE(name, stream_);
        launch(stream_);
      } else {
        const event_pair& pair = read_oldest_pair();
        check(cudaEventRecord(pair.start, stream_));
        launch(stream_);
        check(cudaEventRecord(pair.stop, stream_));
      }
    }
    check(cudaStreamSynchronize(stream_));
    check(cudaGetLastError());
  }

  /// The same with the manual's loop, which asks for the last call's result during each call.
  template <class Launch>
  void run_polling(std::string_view name, long calls, Launch launch) {
    if (marks_ != marks::scope) return run(name, calls, launch);
    busytime::ticket last;
    for (long call = 0; call < calls; ++call) {
      busytime::scope step{name};
      launch(stream_);
      static_cast<void>(last.try_get());
      last = step.stop();
    }
    run(name, 0, launch);
  }

 private:
  struct event_pair {
    cudaEvent_t start, stop;
  };

  // Reading a pair only when its turn comes again keeps the stream fed.
  const event_pair& read_oldest_pair() {
    const event_pair& pair = events_[pairs_used_ % events_.size()];
    if (pairs_used_++ < events_.size()) return pair;
    float elapsed = 0;
    if (cudaEventElapsedTime(&elapsed, pair.start, pair.stop) == cudaErrorNotReady) {
      static_cast<void>(cudaGetLastError());
      check(cudaEventSynchronize(pair.stop));
      check(cudaEventElapsedTime(&elapsed, pair.start, pair.stop));
    }
    return pair;
  }

  marks marks_;
  cudaStream_t stream_ = nullptr;
  std::array<event_pair, 256> events_{};
  std::size_t pairs_used_ = 0;
};

}  // namespace bench
