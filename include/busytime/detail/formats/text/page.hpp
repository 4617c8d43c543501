// A text report while it is being written: how much each section may list, and what was left out.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "../../base/containers/vector.hpp"
#include "../values/units.hpp"
#include "../view/scope_view.hpp"
#include "layout.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr std::size_t page_length = 100;

struct text_limits {
  std::size_t devices;
  std::size_t idle_times;  ///< shared among the devices
  std::size_t explained_findings;
  std::size_t warnings;
  std::size_t scopes;
  std::size_t streams;  ///< per scope
  std::size_t notes;
  std::size_t waiting_scopes;
  std::size_t kernels;
  std::size_t configured_kernels;  ///< those whose launch configurations are listed
  std::size_t api_calls;           ///< also kinds of copy and of migration
  std::size_t scope_contents;
  std::size_t per_entry;  ///< blockers per scope, configurations per kernel and the like
  std::size_t prose;      ///< columns of a warning or a reason
};

// clang-format off
/// The short report uses the first of these with which it fits `page_length`. The last always does.
inline constexpr text_limits short_limits[] = {
  // GPUs idle find warn scopes streams notes waits kernels configs API contents entry prose
    {16,  8,   5,   8,   40,    6,      8,    6,    12,     12,     10, 8,       3,    600},
    {16,  6,   5,   6,   36,    4,      6,    5,    10,     8,      8,  4,       3,    600},
    {16,  6,   5,   4,   30,    3,      4,    4,    10,     5,      6,  0,       3,    400},
    {8,   5,   5,   3,   26,    0,      3,    3,    8,      4,      5,  0,       2,    400},
    {8,   4,   4,   3,   22,    0,      3,    2,    8,      3,      4,  0,       2,    260},
    {8,   4,   3,   2,   18,    0,      2,    2,    6,      2,      3,  0,       2,    260},
    {8,   3,   2,   2,   14,    0,      1,    1,    5,      1,      2,  0,       2,    170},
    {8,   1,   1,   1,   10,    0,      1,    0,    4,      1,      1,  0,       1,    170},
    {8,   0,   0,   1,   6,     0,      1,    0,    3,      0,      1,  0,       1,    80},
};

inline constexpr text_limits no_limits = {
    unlimited, unlimited, unlimited, unlimited, unlimited, unlimited, unlimited,
    unlimited, unlimited, unlimited, unlimited, unlimited, unlimited, unlimited};
// clang-format on

struct text_page {
  const report& result;
  const text_limits& limits;
  vector<const shown_scope*> scopes{};
  std::string out{};
  std::string left_out{};  ///< "3 kernels, 1 warning"

  [[nodiscard]] bool is_full() const { return limits.scopes == unlimited; }

  /// A user's text, cut to `columns` unless the report is full.
  [[nodiscard]] BUSYTIME_COLD std::string cut(std::string_view text, std::size_t columns) const {
    return fitted(text, is_full() ? unlimited : columns);
  }

  [[nodiscard]] text_table table(std::size_t room_for_labels) const {
    return is_full() ? text_table{long_labels::wrap, 0}
                     : text_table{long_labels::cut, room_for_labels};
  }

  BUSYTIME_COLD void leave_out(std::size_t number, std::string_view noun,
                               std::string_view before = "") {
    if (number > 0) put_item(left_out, ", ", {before, count(number, noun)});
  }

  /// How many of `number` things to list. The rest are noted as left out.
  BUSYTIME_COLD std::size_t listed(std::size_t number, std::size_t limit, std::string_view noun) {
    leave_out(number - std::min(number, limit), noun);
    return std::min(number, limit);
  }
};

}  // namespace output
BUSYTIME_END_DETAIL
