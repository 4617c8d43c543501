// How many names may still be defined. A name is never freed, as the analysis may refer to it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// Allows `per_period` names between two resets, and four times as many in all.
class period_quota {
 public:
  static constexpr std::uint32_t periods = 4;

  explicit period_quota(std::uint32_t per_period) : per_period_{per_period}, allowed_{per_period} {}

  [[nodiscard]] bool has_room() const { return used_ < allowed_; }
  [[nodiscard]] bool has_room_for(std::uint32_t names) const { return used_ + names <= allowed_; }
  void give_back(std::uint32_t names) {
    allowed_ = std::min(allowed_ + names, periods * per_period_);
  }
  void take() { ++used_; }
  void reset() { allowed_ = std::min(used_ + per_period_, periods * per_period_); }

 private:
  std::uint32_t per_period_;
  std::atomic<std::uint32_t> used_{0}, allowed_;
};

BUSYTIME_END_DETAIL
