// Reads the JSON report of any release.
#pragma once

#include <busytime/report/report.hpp>
#include <string_view>

#include "json.hpp"

namespace reports {

/// `text` is UTF-8 without a byte-order mark. Unknown keys are ignored, and those that an earlier
/// release did not write keep their defaults. Throws `bad_input` for anything but one report.
busytime::report from_json(std::string_view text);

}  // namespace reports
