// What capture asks of the engine, which it does not know.
#pragma once

#include <cstdint>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

struct thread_state;

/// What may open or close the window in which busytime measures.
enum class window_event : std::uint8_t { profiler_start, profiler_stop, range_begin, range_end };

class capture_host {
 public:
  /// Notes or buffers are piling up; if `urgent`, the notes must be taken before this returns.
  virtual void on_backlog(bool urgent) noexcept = 0;
  /// Called before a thread's next scope or launch, if it `has_deferred_work`.
  virtual void run_deferred_work(thread_state& me) noexcept = 0;
  /// Called before a thread's next scope, if it `restarts_at_scope`.
  virtual void restart_cupti(thread_state& me) noexcept = 0;
  /// Flushes CUPTI's buffers, and has them analysed.
  virtual void read_all_records(thread_state& me) = 0;
  /// The thread is about to launch in another context than before. Returns whether it was held up.
  virtual bool on_launch_context(thread_state& me) noexcept = 0;
  /// The thread is about to wait for the GPU.
  virtual void before_wait(thread_state& me) noexcept = 0;
  /// More of CUDA has been initialised, so it may have registered exit handlers of its own.
  virtual void on_cuda_initialized(bool first_work) noexcept = 0;
  virtual void on_window_event(thread_state& me, window_event event) noexcept = 0;

 protected:
  capture_host() = default;
  capture_host(const capture_host&) = default;
  capture_host& operator=(const capture_host&) = default;
  ~capture_host() = default;
};

BUSYTIME_END_DETAIL
