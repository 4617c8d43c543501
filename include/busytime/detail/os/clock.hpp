// The monotonic clock, and sleeping.
#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <ctime>

#include "../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

inline nanoseconds now() noexcept {
  timespec time;  // NOLINT(cppcoreguidelines-pro-type-member-init): on the hot path
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * second + time.tv_nsec;
}

inline nanoseconds unix_time() noexcept {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * second + time.tv_nsec;
}

inline void yield() noexcept { sched_yield(); }

/// Unlike nanosleep, it is no cancellation point, which would end the process from in here.
inline void sleep_for(nanoseconds time) noexcept {
  const timespec length{time / second, time % second};
  syscall(SYS_nanosleep, &length, nullptr);
}

BUSYTIME_END_DETAIL
