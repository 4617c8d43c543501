// Chooses the scopes that a report for people shows: filters them, folds them and ranks them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include <string>
#include <utility>
#include <vector>

#include "../../../options.hpp"
#include "../../../report/report.hpp"
#include "../../abi/wire.hpp"
#include "../../base/containers/vector.hpp"
#include "../../fields/merge.hpp"
#include "../../fields/report.hpp"
#include "../values/scope_paths.hpp"
#include "../values/step_rows.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

using row_group = vector<const scope_row*>;

/// One row for several. It has no percentiles and no unified memory, and only the calls, sums,
/// bytes and host times of its summaries are meaningful.
BUSYTIME_COLD scope_row merged_row(const row_group& rows) {
  if (rows.size() == 1) return copy_of(*rows[0]);
  fields::addends records;
  const scope_row* slowest = rows[0];
  bool is_one_place = true;
  for (const scope_row* row : rows) {
    records.push_back(row);
    is_one_place &= row->file == rows[0]->file && row->line == rows[0]->line;
    if (row->slowest && (!slowest->slowest || row->slowest->span > slowest->slowest->span)) {
      slowest = row;
    }
  }
  scope_row sum;
  merge_records(fields::type_of<scope_row>(), &sum, records);
  sum.slowest = copy_of(slowest->slowest);
  if (!is_one_place) sum.file.clear();
  return sum;
}

/// The account's idle times, with those of numbered scopes added up.
BUSYTIME_COLD std::vector<idle_time> merged_idle_times(const device_account& account) {
  std::vector<idle_time> sum;
  merge_lists(fields::type_of<decltype(sum)>(), &sum, {&account.idle_by});
  return sum;
}

struct shown_scope : scope_row {
  std::size_t rows = 1;  ///< how many of the report's rows it adds up
  std::size_t rank = 0;  ///< 0 matters most; a scope ranks after its ancestors
};

struct fold_rules {
  std::size_t most_rows = unlimited;
  /// Numbered siblings are folded from this many, and from two if there are over `most_rows` rows.
  std::size_t numbered_from = unlimited;
  bool host_only = false;  ///< hide what lies inside a scope without GPU work
};

class scope_view {
 public:
  BUSYTIME_COLD scope_view(const report& result, const text_options& options, fold_rules rules)
      : result_{result}, rules_{rules}, children_(result.scopes.size() + 1) {
    link(options);
    if (crowded_) rules_.numbered_from = 2;
    rules_.host_only &= busy_.count() > 0;
    add_groups(children_.back(), std::numeric_limits<double>::infinity());
  }

  /// At most `most_rows` scopes, depth first.
  [[nodiscard]] BUSYTIME_COLD vector<shown_scope> scopes() const {
    vector<std::size_t> ranks(groups_.size());
    std::size_t next = 0;
    for (const std::size_t group : largest_first(weights_)) ranks[group] = next++;
    vector<shown_scope> shown;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      if (ranks[i] >= rules_.most_rows) continue;
      shown.push_back({merged_row(groups_[i]), groups_[i].size(), ranks[i]});
    }
    return shown;
  }

 private:
  /// Finds the children of each row that the options select.
  BUSYTIME_COLD void link(const text_options& options) {
    const std::vector<scope_row>& rows = result_.scopes;
    vector<std::size_t> above;  // the current row and its ancestors
    std::size_t linked = 0, selected = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const scope_row& row = rows[i];
      while (!above.empty() && !is_inside(row, rows[above.back()])) above.pop_back();
      linked = std::min(linked, above.size());
      if (above.empty() && !is_step_view(row.path)) busy_ += busy_of(row);
      above.push_back(i);
      if (!options.domain.empty() && row.domain != options.domain) continue;
      if (!options.filter.empty() && !contains(joined(row.path), options.filter)) continue;
      for (; linked < above.size() && (options.depth == 0 || linked < options.depth); ++linked) {
        children_[linked == 0 ? rows.size() : above[linked - 1]].push_back(&rows[above[linked]]);
        ++selected;
      }
    }
    crowded_ = selected > rules_.most_rows;
  }

  static bool is_inside(const scope_row& row, const scope_row& outer) {
    return row.path.size() > outer.path.size() && within(row.path, outer.path);
  }

  /// Rows of the same name always share a group: they come from parents that were folded.
  [[nodiscard]] BUSYTIME_COLD vector<row_group> grouped(const row_group& siblings) const {
    const auto name_in_domain = [](const scope_row* row, bool as_pattern) {
      const std::string name = row->path.empty() ? "" : row->path.back();
      return concat({row->domain, "\n", as_pattern ? fields::family_of(name) : name});
    };
    text_index names, families, labels;
    vector<std::size_t> family_sizes(siblings.size());
    for (const scope_row* row : siblings) {
      const std::size_t known = names.size();
      if (names.add(name_in_domain(row, false)) == known) {
        ++family_sizes[families.add(name_in_domain(row, true))];
      }
    }
    vector<row_group> groups;
    for (const scope_row* row : siblings) {
      const std::size_t family = families.find(name_in_domain(row, true));
      const bool folds = family_sizes[family] >= rules_.numbered_from;
      const std::size_t group = labels.add(name_in_domain(row, folds));
      if (group == groups.size()) groups.emplace_back();
      groups[group].push_back(row);
    }
    return groups;
  }

  /// With CUPTI: the share of the busy time, plus a little for the share of the host's time.
  [[nodiscard]] BUSYTIME_COLD double weight_of(const scope_row& row) const {
    const duration wall = std::max(result_.wall, duration{1e-6});
    const duration host = row.host + row.untraced_host;
    if (!(busy_.count() > 0)) return std::max(row.elapsed.value_or(duration{}), host) / wall;
    return busy_of(row) / busy_ + host / wall / 4;
  }

  static duration busy_of(const scope_row& row) {
    return row.estimated ? row.estimated->busy : row.busy.value_or(duration{});
  }

  BUSYTIME_COLD void add_groups(const row_group& siblings, double parent_weight) {
    for (row_group& group : grouped(siblings)) {
      double weight = 0;
      bool hides_children = rules_.host_only;
      row_group children;
      for (const scope_row* row : group) {
        weight += weight_of(*row);
        hides_children &= row->busy && row->operations == 0;
        const row_group& own = children_[static_cast<std::size_t>(row - result_.scopes.data())];
        children.append(own);
      }
      constexpr double one_percent_of_host_time = 0.01 / 4;
      if (hides_children && crowded_ && weight < one_percent_of_host_time) continue;
      // Depth counts against a scope, or one long chain of wrappers would take every row.
      const auto depth = static_cast<double>(group[0]->path.size());
      weight = std::min(parent_weight, weight / std::max({1.0, depth, depth * depth / 4}));
      groups_.push_back(std::move(group));
      weights_.push_back(weight);
      if (!hides_children) add_groups(children, weight);
    }
  }

  const report& result_;
  fold_rules rules_;
  vector<row_group> children_;  // of each row, and last the outermost rows
  duration busy_{};             // of the outermost rows
  bool crowded_ = false;
  vector<row_group> groups_;  // depth first
  vector<double> weights_;    // of each group
};

}  // namespace output
BUSYTIME_END_DETAIL
