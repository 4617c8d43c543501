#pragma once

#include <exception>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

struct thread_state;

/// What capture asks of the engine, which it does not know.
class capture_host {
 public:
  /// A thread's notes are piling up; if `urgent`, they must be taken before this returns.
  virtual void take_notes(bool urgent) noexcept = 0;
  /// Does what `thread_state::has_errand` stands for, before the thread's next scope or launch.
  virtual void run_errand(thread_state& me) noexcept = 0;
  /// The thread is about to wait for the GPU.
  virtual void before_wait(thread_state& me) noexcept = 0;
  /// CUDA has been set up further, so its own exit handlers may have been registered.
  virtual void cuda_came_up(bool first_work) noexcept = 0;
  virtual void out_of_memory() noexcept = 0;

 protected:
  capture_host() = default;
  capture_host(const capture_host&) = default;
  capture_host& operator=(const capture_host&) = default;
  ~capture_host() = default;
};

/// Runs `work`, and tells the host if it runs out of memory.
template <class Work>
void guarded([[maybe_unused]] capture_host& host, Work work) noexcept {
#ifdef __cpp_exceptions
  try {
    work();
  } catch (const std::exception&) {
    host.out_of_memory();
  }
#else
  work();
#endif
}

BUSYTIME_END_DETAIL
