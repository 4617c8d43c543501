// What the writers and the MPI reduction need to know about one figure of a scope.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "../../../mpi/job_report.hpp"
#include "usage_rules.hpp"
#include "value.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Figures that share an object in JSON, and a prefix in CSV. The object is null if all are absent.
struct figure_group {
  const char* key;
  const char* prefix;
  bool by_cause = false;  ///< its figures split one wait by cause
};

/// nvcc rewrites the usual spelling of a member pointer into one that g++ warns about.
template <class Struct, class Member>
using member_pointer = Member Struct::*;

template <class Value>
using job_member = member_pointer<mpi::job_row, std::optional<mpi::spread<Value>>>;

using row_test = bool (*)(const report&, const scope_row&);

/// Whether a column shows a time added up over the calls, or divided by them.
enum class per_call : std::uint8_t {
  no,
  also,  ///< both; only the total can be dropped
  only,  ///< calls overlap in it, so its total is no duration
};

/// A figure's column in the scope table of the text report.
struct column_rule {
  const char* heading = nullptr;  ///< null for a figure without a column
  int position = 0;               ///< columns are sorted by it
  /// The column is shown if this holds for any row. Null: if any row has the figure.
  row_test wanted = nullptr;
  /// Where this is false the cell is "-", and where the figure is only absent, "n/a". Null: an
  /// absent figure is "n/a" only in a row that has calls and a reason.
  row_test applies = nullptr;
  /// When names need the room, the column with 1 is dropped first, then 2, and so on. 0: never.
  int drop_order = 0;
  per_call divided = per_call::no;
};

/// Where the HTML report shows a figure.
enum class html_place : std::uint8_t {
  details,  ///< in the line of figures that a click on the scope opens
  column,   ///< in the scope table, under the heading of its `column_rule`
  none,     ///< nowhere, or wherever the script draws it by name
};

/// How a Prometheus metric follows a figure from one interval to the next.
enum class metric_kind : std::uint8_t {
  counter,  ///< adds it up; the name gets the ending "_total"
  gauge,    ///< keeps the latest value
  peak,     ///< keeps the largest value
};

struct metric_rule {
  const char* name = nullptr;  ///< in base units; null for a figure without a metric
  const char* help = nullptr;
  metric_kind kind = metric_kind::counter;
};

/// By default a figure is in JSON, in CSV and in the HTML details. The functions below change that.
struct figure {
  const char* key;  ///< without the unit's suffix
  figure_unit unit;
  figure_value (*read)(const scope_row&);

  const figure_group* group = nullptr;
  optional_ns (*rounded)(const scope_row&) = nullptr;
  column_rule column{};
  html_place html = html_place::details;
  bool in_csv = true;
  bool is_opt_in = false;
  bool is_per_stream = false;
  job_member<duration> job_time = nullptr;
  job_member<double> job_number = nullptr;
  row_test counts_in_job = nullptr;
  metric_rule metric{};
  usage_part part = usage_part::none;
  const char* heading = nullptr;  ///< of its column in the text report's table of its part

  /// A copy with one field changed. clang needs it defined before its callers.
  template <class Field, class Value>
  [[nodiscard]] constexpr figure with(member_pointer<figure, Field> field, Value value) const {
    figure changed = *this;
    changed.*field = value;
    return changed;
  }

  /// Members of one group must be adjacent in the table.
  [[nodiscard]] constexpr figure in(const figure_group& to) const {
    return with(&figure::group, &to);
  }

  /// JSON and CSV use `to` instead of rounding the time, so that the figure adds up with others.
  [[nodiscard]] constexpr figure rounded_by(optional_ns (*to)(const scope_row&)) const {
    return with(&figure::rounded, to);
  }

  [[nodiscard]] constexpr figure text(column_rule rule) const {
    return with(&figure::column, rule);
  }
  [[nodiscard]] constexpr figure page(html_place place) const { return with(&figure::html, place); }

  [[nodiscard]] constexpr figure json_only() const {
    return with(&figure::in_csv, false).page(html_place::none);
  }

  /// It is measured only on request, so HTML leaves it out of a report in which no row has it.
  [[nodiscard]] constexpr figure opt_in() const { return with(&figure::is_opt_in, true); }

  /// Every format leaves it out unless `of` was asked for.
  [[nodiscard]] constexpr figure usage(usage_part of, const char* title = nullptr) const {
    return with(&figure::part, of).with(&figure::heading, title).opt_in();
  }

  /// A scope's streams and devices have it too; see `as_row`.
  [[nodiscard]] constexpr figure per_stream() const { return with(&figure::is_per_stream, true); }

  /// MPI reduces it into `to`, over the ranks that have it and for which `only_if` holds.
  [[nodiscard]] constexpr figure reduced(job_member<duration> to,
                                         row_test only_if = nullptr) const {
    return with(&figure::job_time, to).with(&figure::counts_in_job, only_if);
  }

  [[nodiscard]] constexpr figure reduced(job_member<double> to, row_test only_if = nullptr) const {
    return with(&figure::job_number, to).with(&figure::counts_in_job, only_if);
  }

  /// These three make it the metric busytime_scope_`name`, with times in seconds.
  [[nodiscard]] constexpr figure counter(const char* name, const char* help) const {
    return with(&figure::metric, metric_rule{name, help, metric_kind::counter});
  }
  [[nodiscard]] constexpr figure gauge(const char* name, const char* help) const {
    return with(&figure::metric, metric_rule{name, help, metric_kind::gauge});
  }
  [[nodiscard]] constexpr figure peak(const char* name, const char* help) const {
    return with(&figure::metric, metric_rule{name, help, metric_kind::peak});
  }

  /// "min_ns": its key in JSON, inside its group's object.
  [[nodiscard]] std::string json_key() const { return concat({key, unit.suffix}); }

  /// "busy_min": its name in a format without nesting.
  [[nodiscard]] std::string flat_key() const {
    return concat({group != nullptr ? group->prefix : "", key});
  }

  /// Its value as JSON and CSV hold it; empty if it is absent.
  [[nodiscard]] std::string literal(const scope_row& row) const {
    if (rounded == nullptr) return literal_of(read(row));
    const optional_ns time = rounded(row);
    return time ? decimal(*time) : "";
  }
};

/// A `stream_figures` or `device_figures` as a row, from which the per-stream figures can be read.
template <class Work>
scope_row as_row(const Work& work) {
  scope_row row;
  row.operations = work.operations;
  row.busy = work.busy;
  row.sum = work.sum;
  row.span = work.span;
  row.gaps = work.gaps;
  return row;
}

}  // namespace output
BUSYTIME_END_DETAIL
