// The rows that busytime makes for a program without scopes of its own.
#pragma once

#include <cstdint>

#include "../../../measurement.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr const char* step_name = "(step)";
inline constexpr const char* warm_up_name = "(warm-up)";
/// Steps need not nest with any thread's scopes, so in a timeline they have a thread of their own.
inline constexpr std::uint32_t step_thread = UINT16_MAX;

/// Whether the row's work is in other rows too, and so must not be added to theirs.
inline bool is_step_view(const scope_path& path) {
  return !path.empty() && (path[0] == step_name || path[0] == warm_up_name);
}

}  // namespace output
BUSYTIME_END_DETAIL
