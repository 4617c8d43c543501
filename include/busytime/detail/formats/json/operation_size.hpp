// An operation's grid, block or bytes, for the JSON report and the trace.
#pragma once

#include <array>
#include <cstdint>

#include "../../../report/timeline.hpp"
#include "writer.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD void json_dimensions(json_writer& json, const char* key,
                                   const std::array<std::uint32_t, 3>& sizes) {
  json.open(key, '[');
  for (const std::uint32_t size : sizes) json.natural(nullptr, size);
  json.close(']');
}

/// Writes no member for what is unknown.
BUSYTIME_COLD void json_operation_size(json_writer& json, const slice& part) {
  if (part.grid[0] > 0) json_dimensions(json, "grid", part.grid);
  if (part.block[0] > 0) json_dimensions(json, "block", part.block);
  if (part.bytes > 0) json.natural("bytes", part.bytes);
}

}  // namespace output
BUSYTIME_END_DETAIL
