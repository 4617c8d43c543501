// Totals for each pair of a scope and a kernel configuration, kind of copy or API call.
#pragma once

#include <utility>

#include "../../base/containers/vector.hpp"
#include "../names/catalog.hpp"
#include "line_votes.hpp"
#include "quantile_sketch.hpp"

BUSYTIME_BEGIN_DETAIL

class summary_totals {
 public:
  /// A subject is the index of a work, or that of an API call's text with these bits set.
  static constexpr std::uint32_t api = 1U << 31U, startup = 1U << 30U;

  struct entry {
    quantile_sketch times;
    std::uint64_t bytes = 0;
    nanoseconds host = 0;
    line_votes lines;

    void add(const entry& more) {
      times.merge(more.times);
      bytes += more.bytes;
      host += more.host;
      if (more.lines.total > 0) lines.merge(more.lines);
    }
  };

  entry& at(std::uint32_t row, std::uint32_t subject, warning_list& warnings) {
    if (totals_.has_room_for(pair_key(row, subject), limit::summary_rows))
      return totals_[pair_key(row, subject)];
    if (!std::exchange(full_, true))
      warnings.limit_reached(limit::summary_rows, "pairs of a scope and a kernel");
    return totals_[pair_key(catalog::overflow, subject)];
  }

  void merge_rows(catalog& names) {
    const summary_totals old = std::exchange(*this, {});
    for (const auto& [key, each] : old.entries())
      at(names.current_row(high_half(key)), low_half(key), names.warnings).add(each);
  }

  /// Their keys are pairs of a row and a subject.
  [[nodiscard]] const vector<sparse_totals<entry>::entry>& entries() const {
    return totals_.entries();
  }

 private:
  sparse_totals<entry> totals_;
  bool full_ = false;
};

BUSYTIME_END_DETAIL
