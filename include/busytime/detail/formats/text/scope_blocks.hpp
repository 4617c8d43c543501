// Sections of the text report that have a block of lines per scope.
#pragma once

#include <cstddef>
#include <string>

#include "../../../report/report.hpp"
#include "../values/scope_paths.hpp"
#include "layout.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// How many blockers, stalls, neighbours or kernels the text lists per scope.
inline constexpr std::size_t listed_per_scope = 3;

/// A section with a block for each scope for which `put_block` writes something.
BUSYTIME_COLD void put_scope_blocks(std::string& out, const report& result, const char* title,
                                    void (*put_block)(std::string&, const scope_row&)) {
  std::string last;
  const scope_path* last_path = nullptr;
  for (const scope_row& row : result.scopes) {
    std::string block;
    put_block(block, row);
    if (block.empty()) continue;
    if (last_path == nullptr) put(out, {"\n", title, "\n"});
    // A scope that only wraps another would say the same twice.
    if (last_path != nullptr && block == last && within(row.path, *last_path)) {
      out.resize(out.rfind('\n', out.size() - last.size() - 2) + 1);
    }
    put(out, {"  ", fitted(joined(row.path), page_width - 2), "\n", block});
    last.swap(block);
    last_path = &row.path;
  }
}

}  // namespace output
BUSYTIME_END_DETAIL
