// Rounds times to nanoseconds so that parts still add up to their total. Rounding each part
// separately would not guarantee that.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "../../fields/report.hpp"
#include "numbers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr std::size_t cause_count = std::size(fields::list<cause>::all);

/// In the order of `cause`.
inline std::array<duration, cause_count> parts_of(const causes& split) {
  return {split.host,   split.dependency, split.contention,
          split.launch, split.other,      split.other_process};
}

/// `own` plus the `error` in `total`, if that can come from rounding. A larger one is left visible.
inline std::int64_t absorbing(std::int64_t own, std::int64_t error, std::int64_t total) {
  return std::abs(error) <= 4 + total / 1'000'000'000'000 ? own + error : own;
}

/// The gaps that make busy + preempted + gaps equal span. `of` has gaps.
template <class Figures>
std::int64_t gaps_ns(const Figures& of, duration preempted = {}) {
  const std::int64_t gaps = nearest_ns(*of.gaps);
  if (!of.busy || !of.span) return gaps;
  const std::int64_t span = nearest_ns(*of.span);
  return absorbing(gaps, span - nearest_ns(*of.busy) - nearest_ns(preempted) - gaps, span);
}

/// One of the times of `split`. The largest absorbs the error, so that they add up to `total`.
inline std::int64_t cause_ns(const duration& time, const causes& split, std::int64_t total) {
  std::int64_t error = total, largest = INT64_MIN;
  const void* absorber = nullptr;
  for (const fields::field& each : fields::type_of<causes>()) {
    const void* at = fields::offset_by(&split, each.offset);
    const std::int64_t part = nearest_ns(fields::as<duration>(at));
    error -= part;
    if (part > largest) largest = part, absorber = at;
  }
  return absorbing(nearest_ns(time), absorber == &time ? error : 0, total);
}

inline std::int64_t idle_ns(const device_account& of) {
  const std::int64_t extent = nearest_ns(of.window), idle = nearest_ns(of.idle);
  const std::int64_t rest = extent - nearest_ns(of.kernels) - nearest_ns(of.copies);
  return rest >= 0 ? absorbing(idle, rest - idle, extent) : idle;
}

/// A record, and the one that holds it.
struct place {
  const fields::type* of;
  const void* record;
  const void* outer;

  /// The record if it is a T, and else null.
  template <class T>
  [[nodiscard]] const T* as() const {
    return of == &fields::described<T>::as ? static_cast<const T*>(record) : nullptr;
  }
};

/// A time of the record `in`, as JSON and CSV hold it.
inline std::int64_t written_ns(const duration& time, const place& in) {
  const auto is = [&](const std::optional<duration>& member) {
    return member && &*member == &time;
  };
  if (const auto* call = in.as<figures>(); call && is(call->gaps)) {
    return gaps_ns(*call, call->preempted.value_or(duration{}));
  }
  if (const auto* work = in.as<stream_figures>(); work && is(work->gaps)) return gaps_ns(*work);
  if (const auto* work = in.as<device_figures>(); work && is(work->gaps)) return gaps_ns(*work);
  if (const auto* split = in.as<causes>()) {
    const auto& call = fields::as<figures>(in.outer);
    const auto& wait = call.gap_causes && &*call.gap_causes == split ? call.gaps : call.delay;
    if (!wait) return nearest_ns(time);
    return cause_ns(time, *split, written_ns(*wait, {&fields::type_of<figures>(), &call, nullptr}));
  }
  if (const auto* account = in.as<device_account>(); account && &time == &account->idle) {
    return idle_ns(*account);
  }
  if (const auto* idle = in.as<idle_time>()) {
    // The first part, which is the longest, absorbs the error.
    const auto& account = fields::as<device_account>(in.outer);
    if (idle != account.idle_by.data()) return nearest_ns(time);
    auto error = static_cast<std::uint64_t>(idle_ns(account));  // unsigned, as it may wrap
    for (const idle_time& part : account.idle_by) {
      error -= static_cast<std::uint64_t>(nearest_ns(part.time));
    }
    return absorbing(nearest_ns(time), static_cast<std::int64_t>(error), idle_ns(account));
  }
  return nearest_ns(time);
}

}  // namespace output
BUSYTIME_END_DETAIL
