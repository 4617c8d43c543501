// Reports of what finished since the last one, for programs that never end.
#pragma once

#include <cstddef>
#include <optional>

#include "detail/abi/link.hpp"
#include "detail/api/queries.hpp"
#include "report/report.hpp"

BUSYTIME_BEGIN_API

/// Each call and operation is in exactly one of the reports that `next` gives. Intervals disturb
/// neither each other nor the totals, and `reset` does not disturb them. Any thread may read one.
class interval {
 public:
  /// Starts busytime if need be.
  interval() noexcept : engine_{detail::running_engine()} {
    if (engine_ != nullptr) id_ = engine_->open_interval();
  }
  /// One that is empty, and reports that.
  explicit interval(std::nullptr_t) noexcept : engine_{detail::running_engine()} {}
  interval(interval&& other) noexcept : engine_{other.engine_}, id_{other.id_} { other.id_ = 0; }
  interval& operator=(interval&& other) noexcept {
    if (this != &other) {
      close();
      engine_ = other.engine_;
      id_ = other.id_;
      other.id_ = 0;
    }
    return *this;
  }
  interval(const interval&) = delete;
  interval& operator=(const interval&) = delete;
  ~interval() { close(); }

  /// The `report` of what finished since the last `next`, or since construction. Work in flight is
  /// left for a later one, and does not make this one incomplete. It first waits at most `timeout`
  /// for the work launched so far; `std::nullopt` stands for `options::timeout`.
  template <class Report = report>
  [[nodiscard]] Report next(std::optional<duration> timeout = duration::zero()) {
    if (id_ != 0) {
      return detail::queries<Report>::read_report(*engine_, id_, detail::wait_ms(timeout));
    }
    Report result;
    result.complete = engine_ == nullptr;
    result.reason = engine_ == nullptr ? detail::why_inactive()
                                       : "the interval is empty: it was moved from, or could not "
                                         "be opened; see the warnings of collect()";
    return result;
  }

 private:
  void close() noexcept {
    if (id_ != 0) engine_->close_interval(id_);
  }

  const abi::table* engine_;
  abi::id id_ = 0;
};

BUSYTIME_END_API
