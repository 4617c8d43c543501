// Sections of the text report that have a block of lines per scope.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "../../base/containers/vector.hpp"
#include "../values/scope_paths.hpp"
#include "page.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Writes a scope's block, or nothing, and returns the time that the block is about.
using block_writer = duration (*)(std::string& out, const text_page&, const scope_row&);

/// A section with the `most` blocks that are about the most time. Returns how many others exist.
BUSYTIME_COLD std::size_t put_scope_blocks(text_page& page, const char* title, std::size_t most,
                                           block_writer put_block) {
  std::vector<std::string> blocks;
  vector<const scope_row*> rows;
  vector<double> weights;
  for (const scope_row* row : page.scopes) {
    std::string block;
    const duration time = put_block(block, page, *row);
    if (block.empty()) continue;
    // A scope that only wraps another would say the same twice.
    if (!rows.empty() && block == blocks.back() && within(row->path, rows.back()->path)) {
      rows.back() = row;
      continue;
    }
    blocks.push_back(std::move(block));
    rows.push_back(row);
    weights.push_back(time.count());
  }
  const vector<std::size_t> order = largest_first(weights);
  for (std::size_t i = most; i < order.size(); ++i) blocks[order[i]].clear();
  if (!blocks.empty() && most > 0) put(page.out, {"\n", title, "\n"});
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].empty()) continue;
    put_paragraph(page.out, "  ", {page.cut(joined(rows[i]->path), page_width - 2)});
    page.out.append(blocks[i]);
  }
  return blocks.size() > most ? blocks.size() - most : 0;
}

}  // namespace output
BUSYTIME_END_DETAIL
