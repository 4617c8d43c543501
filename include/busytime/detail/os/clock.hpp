// The monotonic clock, and sleeping.
#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <ctime>

#include "../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

inline nanoseconds to_nanoseconds(const timespec& time) noexcept {
  return time.tv_sec * second + time.tv_nsec;
}

/// 0 if there is no such clock.
inline nanoseconds read_clock(clockid_t clock) noexcept {
  timespec time;  // NOLINT(cppcoreguidelines-pro-type-member-init): on the hot path
  return clock_gettime(clock, &time) == 0 ? to_nanoseconds(time) : 0;
}

inline nanoseconds now() noexcept { return read_clock(CLOCK_MONOTONIC); }
inline nanoseconds unix_time() noexcept { return read_clock(CLOCK_REALTIME); }

inline void yield() noexcept { sched_yield(); }

/// Unlike nanosleep, it is no cancellation point, which would end the process from in here.
inline void sleep_for(nanoseconds time) noexcept {
  const timespec length{time / second, time % second};
  syscall(SYS_nanosleep, &length, nullptr);
}

BUSYTIME_END_DETAIL
