// Source lines in words.
#pragma once

#include <string>
#include <string_view>

#include "../../../report/source_line.hpp"
#include "units.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// "train.py:42", or "solver+0x1a2b".
BUSYTIME_COLD std::string place_text(std::string_view file, int line) {
  return concat({file.substr(file.rfind('/') + 1), line > 0 ? ":" + decimal(line) : ""});
}

/// "train.py:42 in step, calling Tensor.backward, from train.py:80".
BUSYTIME_COLD std::string line_text(const source_line& at) {
  std::string text = place_text(at.file, at.line);
  if (!at.function.empty()) put(text, {" in ", at.function});
  if (!at.callee.empty()) put(text, {", calling ", at.callee});
  if (!at.caller_file.empty()) put(text, {", from ", place_text(at.caller_file, at.caller_line)});
  return text;
}

/// What follows a line that has this `share` of a time: " (62%)", or nothing for nearly all of it.
BUSYTIME_COLD std::string line_share_text(double share) {
  return share < 0.95 ? concat({" (", percent(share), ")"}) : "";
}

}  // namespace output
BUSYTIME_END_DETAIL
