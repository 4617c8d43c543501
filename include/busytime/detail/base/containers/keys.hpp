// 32-bit indices, and 64-bit keys that are made of two.
#pragma once

#include <cstdint>

#include "../../../version.hpp"

BUSYTIME_BEGIN_DETAIL

inline constexpr std::uint32_t none = UINT32_MAX;

template <class Container>
std::uint32_t size32(const Container& items) {
  return static_cast<std::uint32_t>(items.size());
}

constexpr std::uint64_t pair_key(std::uint32_t high, std::uint32_t low) {
  return std::uint64_t{high} << 32U | low;
}
constexpr std::uint32_t high_half(std::uint64_t key) {
  return static_cast<std::uint32_t>(key >> 32U);
}
constexpr std::uint32_t low_half(std::uint64_t key) { return static_cast<std::uint32_t>(key); }

inline constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15U;

BUSYTIME_END_DETAIL
