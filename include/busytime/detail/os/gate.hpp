#pragma once

#include <atomic>

#include "clock.hpp"

BUSYTIME_BEGIN_DETAIL

/// Guards the use of something that may be torn down. Users never wait: a shut gate turns them
/// away.
class gate {
 public:
  class pass {
   public:
    explicit pass(gate& through) : gate_{through} {
      ++gate_.inside_;
      open_ = gate_.shut_ == 0;
    }
    pass(const pass&) = delete;
    pass& operator=(const pass&) = delete;
    ~pass() { --gate_.inside_; }

    explicit operator bool() const { return open_; }

   private:
    gate& gate_;
    bool open_;
  };

  /// Waits for those inside, but not for ever: one may be stuck in the driver behind the caller.
  void shut() {
    ++shut_;
    for (const nanoseconds limit = now() + second; inside_ > 0 && now() < limit;) yield();
  }
  void reopen() { --shut_; }

  /// Those who were inside do not exist in a forked child.
  void after_fork() { inside_ = 0; }

 private:
  std::atomic<int> inside_{0}, shut_{0};
};

BUSYTIME_END_DETAIL
