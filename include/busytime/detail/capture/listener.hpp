// What capture asks of the engine, which it does not know.
#pragma once

#include <cstdint>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

struct thread_state;

/// What may open or close the window in which busytime measures.
enum class window_event : std::uint8_t { profiler_start, profiler_stop, range_begin, range_end };

class capture_listener {
 public:
  /// Notes or buffers are piling up; if `urgent`, the notes must be taken before this returns.
  virtual void on_backlog(bool urgent) noexcept = 0;
  /// Called before a thread's next scope or launch, if it `has_deferred_work`.
  virtual void run_deferred_work(thread_state& me) noexcept = 0;
  /// Called before a thread's next scope, if it `has_work_before_scope` or the session
  /// `awaits_scope`.
  virtual void before_scope(thread_state& me) noexcept = 0;
  /// Flushes CUPTI's buffers, and has them analysed.
  virtual void read_all_records(thread_state& me) = 0;
  /// The thread is about to launch in another context than before. Returns whether it was held up.
  virtual bool on_launch_context(thread_state& me) noexcept = 0;
  /// More of CUDA has been initialised, so it may have registered exit handlers of its own.
  virtual void on_cuda_initialized(bool first_work) noexcept = 0;
  virtual void on_window_event(thread_state& me, window_event event) noexcept = 0;
  /// A pause may have begun or ended.
  virtual void on_plan_followed(thread_state& me, bool is_first_opening) = 0;

 protected:
  capture_listener() = default;
  capture_listener(const capture_listener&) = default;
  capture_listener& operator=(const capture_listener&) = default;
  ~capture_listener() = default;
};

BUSYTIME_END_DETAIL
