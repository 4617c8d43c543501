#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "limits.hpp"
#include "strings.hpp"

BUSYTIME_BEGIN_DETAIL

/// Each distinct warning once, up to a limit.
class warning_list {
 public:
  void add(const std::string& text) {
    if (texts_.size() < limit::warnings) keep(text);
  }

  /// There are few of these, so they always have room.
  void limit_reached(std::size_t most, const char* what) {
    keep("more than " + std::to_string(most) + ' ' + what + ": the rest is under " + overflow_name);
  }

  /// Limits count anew after a reset, so their warnings go. A full list makes room for new ones.
  void reset() {
    const auto of_limit = [](const std::string& text) { return ends_with(text, overflow_name); };
    texts_.erase(std::remove_if(texts_.begin(), texts_.end(), of_limit), texts_.end());
    if (texts_.size() >= limit::warnings) texts_.clear();
  }

  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }

 private:
  void keep(const std::string& text) {
    if (std::find(texts_.begin(), texts_.end(), text) == texts_.end()) texts_.push_back(text);
  }

  std::vector<std::string> texts_;
};

BUSYTIME_END_DETAIL
