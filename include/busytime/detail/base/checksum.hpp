#pragma once

#include <cstdint>
#include <string_view>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// FNV-1a, which unlike std::hash is the same in every build.
inline std::uint32_t checksum(std::string_view text) {
  std::uint32_t sum = 2166136261U;
  for (const char byte : text) sum = (sum ^ static_cast<unsigned char>(byte)) * 16777619U;
  return sum;
}

BUSYTIME_END_DETAIL
