// The source lines below a finding or an idle time.
#pragma once

#include <vector>

#include "../values/source_lines.hpp"
#include "page.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// The first of the lines that make up `whole`, and up to `most` in all that have a fifth of it.
BUSYTIME_COLD void put_lines(text_page& page, std::string_view indent,
                             const std::vector<source_line>& lines, duration whole,
                             std::size_t most) {
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const double share = whole.count() > 0 ? lines[i].time / whole : 1;
    if (i > 0 && !page.is_full() && (i >= most || share < 0.2)) break;
    put_paragraph(page.out, concat({indent, "at "}),
                  {page.cut(line_text(lines[i]), 180), line_share_text(share)});
  }
}

}  // namespace output
BUSYTIME_END_DETAIL
