// Reads the JSON report of a process or a job, of any release.
#pragma once

#include <string_view>

#include "input.hpp"
#include "json.hpp"

namespace reports {

/// `text` is UTF-8 without a byte-order mark. Unknown keys are ignored, and those that an earlier
/// release did not write keep their defaults. Throws `bad_input` for anything but one report.
input from_json(std::string_view text);

}  // namespace reports
