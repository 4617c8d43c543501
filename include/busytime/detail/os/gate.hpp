// Keeps threads away from something that is being torn down.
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
      if (gate_.shut_ != 0) return;  // or a thread that keeps trying could hold `shut` up
      ++gate_.inside_;
      open_ = gate_.shut_ == 0;
      if (!open_) --gate_.inside_;
    }
    pass(const pass&) = delete;
    pass& operator=(const pass&) = delete;
    ~pass() {
      if (open_) --gate_.inside_;
    }

    explicit operator bool() const { return open_; }

   private:
    gate& gate_;
    bool open_ = false;
  };

  /// Waits for those inside, but not for ever: one may be stuck in the driver behind the caller.
  /// False if one is still there.
  [[nodiscard]] bool shut() {
    ++shut_;
    for (const nanoseconds limit = now() + second; inside_ > 0; yield()) {
      if (now() >= limit) return false;
    }
    return true;
  }
  void reopen() { --shut_; }

  /// Those who were inside do not exist in a forked child.
  void after_fork() { inside_ = 0; }

 private:
  std::atomic<int> inside_{0}, shut_{0};
};

BUSYTIME_END_DETAIL
