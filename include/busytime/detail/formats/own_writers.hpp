// The writers that a file compiles itself, behind the one call that the public functions need.
#pragma once

#include <string>

#include "../../options.hpp"
#include "../../report/report.hpp"
#include "../abi/table.hpp"

#ifndef BUSYTIME_DECLARATIONS_ONLY
#include "write.hpp"
#endif

BUSYTIME_BEGIN_DETAIL

struct own_writers {
  /// Returns the text if `to.gives_text()`, and otherwise the error.
  static std::string render(const report& result, const text_options& text, abi::output to);
};

#ifndef BUSYTIME_DECLARATIONS_ONLY

BUSYTIME_DEFINITION std::string own_writers::render(const report& result, const text_options& text,
                                                    abi::output to) {
  const auto work = [&]() -> std::string {
    switch (to.kind) {
      case abi::output::as_json: return output::json_report(result);
      case abi::output::as_text: return output::text_report_with(result, text);
      case abi::output::to_stream: return output::print_report(result, text, to.stream).error;
      default: return output::write_report(result, {to.path.data, to.path.length}, text).error;
    }
  };
  return output::unless_out_of_memory(work, to.gives_text() ? "" : "out of memory");
}

#endif

BUSYTIME_END_DETAIL
