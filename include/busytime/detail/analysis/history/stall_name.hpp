// What a report calls the thing in which a thread stalled.
#pragma once

#include <string>

#include "../names/catalog.hpp"
#include "stalls.hpp"

BUSYTIME_BEGIN_DETAIL

inline constexpr const char* collection_name = "garbage collection";

inline std::string stall_name(std::uint32_t text, const catalog& names) {
  if (text == stall_log::collection) return collection_name;
  return text == stall_log::module_loading ? "module loading" : names.texts[text];
}

BUSYTIME_END_DETAIL
