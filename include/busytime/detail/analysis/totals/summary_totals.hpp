// Totals for each pair of a scope and a kernel configuration, kind of copy or API call.
#pragma once

#include <utility>

#include "../../base/containers/vector.hpp"
#include "../names/catalog.hpp"
#include "quantile_sketch.hpp"

BUSYTIME_BEGIN_DETAIL

class summary_totals {
 public:
  /// A subject is the index of a work, or that of an API call's text with these bits set.
  static constexpr std::uint32_t api = 1U << 31U, startup = 1U << 30U;

  struct entry {
    std::uint32_t row, subject;
    quantile_sketch times;
    std::uint64_t bytes;
    nanoseconds host;

    void add(const entry& more) {
      times.merge(more.times);
      bytes += more.bytes;
      host += more.host;
    }
  };

  entry& at(std::uint32_t row, std::uint32_t subject, warning_list& warnings) {
    std::uint32_t index = indices_.get(pair_key(row, subject));
    if (index != none) return entries_[index];
    if (entries_.size() >= limit::summary_rows) {
      if (!std::exchange(full_, true)) {
        warnings.limit_reached(limit::summary_rows, "pairs of a scope and a kernel");
      }
      row = catalog::overflow;
      index = indices_.get(pair_key(row, subject));
      if (index != none) return entries_[index];
    }
    indices_.set(pair_key(row, subject), size32(entries_));
    return entries_.emplace_back(entry{row, subject, {}, 0, 0});
  }

  void merge_rows(catalog& names) {
    const summary_totals old = std::exchange(*this, {});
    for (const entry& each : old.entries_)
      at(names.current_row(each.row), each.subject, names.warnings).add(each);
  }

  [[nodiscard]] const vector<entry>& entries() const { return entries_; }

 private:
  vector<entry> entries_;
  index_map indices_;
  bool full_ = false;
};

BUSYTIME_END_DETAIL
