// The tables of a job's report, which its text and its page both show.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "../../options.hpp"
#include "../formats/values/names.hpp"
#include "../formats/values/scope_paths.hpp"
#include "job_json.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// The first row is the heading, and the first cell of a row is its label.
using job_table = vector<vector<std::string>>;

class job_tables {
 public:
  job_tables(const mpi::job_report& job, const text_options& options)
      : job_{job}, options_{options} {
    choose_ranks();
    choose_scopes();
    for (job_table& each :
         vector<job_table>{of_ranks(), of_collectives(), of_scopes(), of_usage()}) {
      if (each.size() > 1) tables.push_back(std::move(each));
    }
  }

  vector<job_table> tables;
  vector<const mpi::rank_row*> ranks;  ///< that are shown
  std::string left_out;                ///< "3 scopes, 1 rank"

 private:
  static constexpr std::size_t most_ranks = 8, most_collectives = 8, most_scopes = 20;

  std::size_t listed(std::size_t all, std::size_t most, const char* noun) {
    if (options_.full || all <= most) return all;
    put_item(left_out, ", ", {count(all - most, noun)});
    return most;
  }

  /// The latest ranks, and then others from the one that waited least to the one that waited most.
  void choose_ranks() {
    for (const mpi::rank_row& row : job_.by_rank) ranks.push_back(&row);
    const std::size_t shown = listed(ranks.size(), most_ranks, "rank");
    if (shown == ranks.size()) return;
    sort_by_key(ranks, [](const mpi::rank_row* row) {
      return nearest_ns(row->late ? -*row->late : row->exposed);
    });
    ranks[shown - 2] = ranks[std::max(ranks.size() / 2, shown - 2)];
    ranks[shown - 1] = ranks.back();
    ranks.resize(shown);
  }

  static const mpi::spread<duration>* compared_time(const mpi::job_row& row) {
    return row.balance && row.of(row.balance->basis) ? &*row.of(row.balance->basis) : nullptr;
  }

  /// The longest scopes, with their ancestors.
  void choose_scopes() {
    vector<double> weights(job_.scopes.size());
    vector<std::size_t> ancestors;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const mpi::job_row& row = job_.scopes[i];
      while (!ancestors.empty() && !within(row.path, job_.scopes[ancestors.back()].path))
        ancestors.pop_back();
      ancestors.push_back(i);
      if (options_.depth > 0 && row.path.size() > options_.depth) continue;
      if (!contains(joined(row.path), options_.filter)) continue;
      const mpi::spread<duration>* time = compared_time(row);
      const double weight = 1 + std::max(time != nullptr ? time->max.count() : 0, 0.0);
      for (const std::size_t each : ancestors) weights[each] = std::max(weights[each], weight);
    }
    for (const std::size_t i : largest_first(weights)) {
      if (weights[i] > 0) scopes_.push_back(&job_.scopes[i]);
    }
    scopes_.resize(listed(scopes_.size(), most_scopes, "scope"));
    sort_by_key(scopes_, [this](const mpi::job_row* row) { return row - job_.scopes.data(); });
  }

  [[nodiscard]] job_table of_ranks() const {
    job_table table{{"rank", "computing", "hidden", "exposed", "other rank", "idle", "late"}};
    for (const mpi::rank_row* row : ranks) {
      table.push_back({concat({decimal(row->rank), row->host.empty() ? "" : " on ", row->host}),
                       time_text(row->computing), time_text(row->hidden), time_text(row->exposed),
                       time_text(row->other_rank), time_text(row->idle),
                       row->late ? time_text(*row->late) : "-"});
    }
    return table;
  }

  job_table of_collectives() {
    job_table table{{"collective, per call", "ranks", "calls", "bytes", "time", "transfer",
                     "other rank", "bus bandwidth"}};
    const std::size_t shown = listed(job_.collectives.size(), most_collectives, "collective");
    for (std::size_t i = 0; i < shown; ++i) {
      const mpi::job_collective& row = job_.collectives[i];
      const char* mark = row.estimate ? "~" : "";
      const auto per_call = [&](const std::optional<duration>& time) {
        return time ? mark + time_text(*time / static_cast<double>(row.calls)) : "n/a";
      };
      table.push_back(
          {row.name, row.ranks > 0 ? decimal(row.ranks) : "n/a", count(row.calls),
           row.bytes ? bytes_text(*row.bytes) : "n/a",
           time_text(row.sum / static_cast<double>(row.calls)), per_call(row.transfer),
           per_call(row.other_rank),
           (row.bus_bytes_per_second ? mark : "") + rate_text(row.bus_bytes_per_second)});
    }
    return table;
  }

  [[nodiscard]] job_table of_scopes() const {
    job_table table{
        {"scope", "ranks", "calls", "time", "min", "mean", "max", "max/mean", "slowest"}};
    for (const mpi::job_row* row : scopes_) {
      const std::size_t depth = std::clamp<std::size_t>(row->path.size(), 1, 17) - 1;
      const mpi::spread<duration>* time = compared_time(*row);
      const bool is_estimated =
          time != nullptr && row->balance->basis == mpi::basis::estimated_busy;
      const double calls =
          (is_estimated ? row->estimated_calls.value_or(row->calls) : row->calls).mean;
      table.push_back({std::string(2 * depth, ' ') + (row->path.empty() ? "" : row->path.back()),
                       decimal(row->ranks), decimal(nearest(calls))});
      if (time != nullptr) {
        table.back().append({is_estimated ? "~busy" : name_of(row->balance->basis),
                             time_text(time->min), time_text(time->mean), time_text(time->max),
                             significant(row->balance->imbalance),
                             decimal(row->balance->slowest_rank)});
      }
      table.back().resize(9, "n/a");
      if (!row->other_rank) continue;
      table.front().resize(10, "other rank");
      table.back().push_back(time_text(row->other_rank->mean));
    }
    for (vector<std::string>& row : table) row.resize(table.front().size(), "-");
    return table;
  }

  /// The only flag of a part says that it is an estimate.
  static bool is_estimate(fields::part part, const mpi::job_row& row) {
    for (const figure& each : scope_figures) {
      if (each.top->part != part || each->of->what != fields::kind::flag) continue;
      const std::optional<mpi::spread<double>> flags = job_spread(each, row);
      return flags && flags->max > 0;
    }
    return false;
  }

  /// The opt-in figures, one per line under their scope.
  [[nodiscard]] job_table of_usage() const {
    job_table table{{"usage (~ marks an estimate)", "ranks", "min", "mean", "max", "highest"}};
    for (const mpi::job_row* row : scopes_) {
      bool named = false;
      for (const figure& each : scope_figures) {
        const std::optional<mpi::spread<double>> values = job_spread(each, *row);
        if (each->heading == nullptr || !values) continue;
        if (!std::exchange(named, true)) table.push_back({joined(row->path)});
        const bool marked = is_estimate(each.top->part, *row) && shows_estimate(each);
        const auto cell = [&](double value) {
          return concat({marked ? "~" : "", number_text(each->unit, value)});
        };
        table.push_back({concat({"  ", flat_name(each)}), decimal(values->ranks), cell(values->min),
                         cell(values->mean), cell(values->max), decimal(values->max_rank)});
      }
    }
    return table;
  }

  const mpi::job_report& job_;
  const text_options& options_;
  vector<const mpi::job_row*> scopes_;
};

}  // namespace output
BUSYTIME_END_DETAIL
