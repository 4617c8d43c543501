// A job's report as text and as JSON.
#pragma once

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <utility>

#include "../../mpi/job_report.hpp"
#include "../formats/format.hpp"
#include "../formats/json/report.hpp"
#include "../formats/text/layout.hpp"
#include "../formats/values/figures.hpp"
#include "../formats/values/scope_paths.hpp"
#include "../formats/values/units.hpp"
#include "../os/file.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline const char* name_of(mpi::basis basis) {
  if (basis == mpi::basis::estimated_busy) return "estimated_busy";
  return basis == mpi::basis::busy ? "busy" : basis == mpi::basis::elapsed ? "elapsed" : "host";
}

inline void put_job_header(std::string& out, const mpi::job_report& job) {
  const auto remark = [&](int affected, const char* what) {
    if (affected > 0) put(out, {"; ", decimal(affected), what});
  };
  put(out, {"busytime: ", count(static_cast<std::uint64_t>(job.ranks), "rank")});
  remark(job.ranks - job.traced_ranks, " without busy times");
  remark(job.incomplete_ranks, " incomplete");
  remark(job.sampled_ranks, " sampled");
  out.push_back('\n');
  if (!job.reason.empty()) put_paragraph(out, "  ", {job.reason});
  if (job.truncated) {
    put(out, {"  only the first ", count(job.scopes.size(), "scope"), " are shown\n"});
  }
}

inline void put_job_row(text_table& table, const mpi::job_row& row) {
  const std::size_t depth = row.path.empty() ? 0 : row.path.size() - 1;
  const std::string label = std::string(2 * std::min<std::size_t>(depth, 16), ' ') +
                            (row.path.empty() ? "" : row.path.back());
  const bool is_estimated = row.balance && row.balance->basis == mpi::basis::estimated_busy;
  const std::string calls =
      decimal(nearest((is_estimated ? row.estimated_calls.value_or(row.calls) : row.calls).mean));
  if (!row.balance) {
    return table.row(label, {decimal(row.ranks), calls, "n/a", "n/a", "n/a", "n/a", "n/a", "n/a"});
  }
  const mpi::spread<duration>& time = *row.of(row.balance->basis);
  table.row(label, {decimal(row.ranks), calls, is_estimated ? "~busy" : name_of(row.balance->basis),
                    time_text(time.min), time_text(time.mean), time_text(time.max),
                    significant(row.balance->imbalance), decimal(row.balance->slowest_rank)});
}

/// With times in milliseconds.
inline std::optional<mpi::spread<double>> job_spread(const figure& of, const mpi::job_row& row) {
  if (of->job_number != nullptr) return row.*of->job_number;
  if (of->job_time == nullptr || !(row.*of->job_time)) return std::nullopt;
  const mpi::spread<duration>& time = *(row.*of->job_time);
  return mpi::spread<double>{time.ranks,       time.min.count(), time.mean.count(),
                             time.max.count(), time.min_rank,    time.max_rank};
}

/// The only flag of a part says that it is an estimate.
inline bool is_estimate(fields::part part, const mpi::job_row& row) {
  for (const figure& each : scope_figures) {
    if (each.top->part != part || each->of->what != fields::kind::flag) continue;
    const std::optional<mpi::spread<double>> flags = job_spread(each, row);
    return flags && flags->max > 0;
  }
  return false;
}

/// The opt-in figures, one per line under their scope.
inline void put_job_usage(std::string& out, const mpi::job_report& job) {
  text_table table;
  table.row("usage (~ marks an estimate)", {"ranks", "min", "mean", "max", "highest"});
  bool any = false;
  for (const mpi::job_row& row : job.scopes) {
    bool named = false;
    for (const figure& each : scope_figures) {
      const std::optional<mpi::spread<double>> values = job_spread(each, row);
      if (each->heading == nullptr || !values) continue;
      if (!std::exchange(named, true)) table.row(joined(row.path), {});
      const bool marked = is_estimate(each.top->part, row) && shows_estimate(each);
      const auto cell = [&](double value) {
        return concat({marked ? "~" : "", number_text(each->unit, value)});
      };
      table.row(concat({"  ", flat_name(each)}),
                {decimal(values->ranks), cell(values->min), cell(values->mean), cell(values->max),
                 decimal(values->max_rank)});
      any = true;
    }
  }
  if (!any) return;
  out.push_back('\n');
  table.put_into(out);
}

inline std::string job_text(const mpi::job_report& job) {
  std::string out;
  if (!job.outcome) {
    put_paragraph(out, "busytime: ", {job.outcome.error});
    return out;
  }
  put_job_header(out, job);
  text_table table;
  table.row("scope", {"ranks", "calls", "time", "min", "mean", "max", "max/mean", "slowest"});
  for (const mpi::job_row& row : job.scopes) put_job_row(table, row);
  out.push_back('\n');
  table.put_into(out);
  put_job_usage(out, job);
  return out;
}

inline void json_spread(json_writer& json, const std::string& key, bool is_time,
                        const std::optional<mpi::spread<double>>& values) {
  if (!values) return json.null(key.c_str());
  json.open(key.c_str(), '{');
  json.integer("ranks", values->ranks);
  const auto number = [&](std::string_view name, double value, bool is_bound) {
    const std::string inner = concat({name, is_time ? "_ns" : ""});
    if (is_time) return json.integer(inner.c_str(), nearest_ns(duration{value}));
    // The bounds of a count are written as integers.
    is_bound&& value == std::floor(value) ? json.integer(inner.c_str(), nearest(value))
                                          : json.real(inner.c_str(), value);
  };
  number("min", values->min, true);
  number("mean", values->mean, false);
  number("max", values->max, true);
  json.integer("min_rank", values->min_rank);
  json.integer("max_rank", values->max_rank);
  json.close('}');
}

inline void json_job_row(json_writer& json, const mpi::job_row& row) {
  json_fields{json}.member("path", row.path);
  json.integer("ranks", row.ranks);
  json_spread(json, "calls", false, row.calls);
  for (const figure& each : scope_figures) {
    const bool is_time = each->job_time != nullptr;
    if (!is_time && each->job_number == nullptr) continue;
    // An opt-in figure is left out where no rank has it. A time's unit is in the keys inside.
    const std::optional<mpi::spread<double>> values = job_spread(each, row);
    if (!values && each.top->part != fields::part::none) continue;
    json_spread(json, is_time ? flat_name(each) : flat_key(each), is_time, values);
  }
  if (!row.balance) return json.null("balance");
  json.open("balance", '{');
  json.text("basis", name_of(row.balance->basis));
  json.real("imbalance", row.balance->imbalance);
  json.integer("slowest_rank", row.balance->slowest_rank);
  json.close('}');
}

inline std::string job_json(const mpi::job_report& job) {
  std::string out;
  json_writer json{out, 3};
  json.open(nullptr, '{');
  json.natural("job_schema", 1);
  json.text_or_null("error", job.outcome.error);
  json.integer("ranks", job.ranks);
  json.integer("traced_ranks", job.traced_ranks);
  json.integer("incomplete_ranks", job.incomplete_ranks);
  json.integer("sampled_ranks", job.sampled_ranks);
  json.text_or_null("reason", job.reason);
  json.flag("truncated", job.truncated);
  json.open("scopes", '[');
  for (const mpi::job_row& row : job.scopes) {
    json.open(nullptr, '{');
    json_job_row(json, row);
    json.close('}');
  }
  json.close(']');
  json.close('}');
  return out;
}

inline constexpr file_format<mpi::job_report> job_formats[] = {
    {".txt", "the table", job_text},
    {".json", "every figure", job_json},
};

inline status print_job(const mpi::job_report& job, std::FILE* to) {
  return print_status(to != nullptr ? write_stream(to, job_text(job)) : EBADF);
}

inline status write_job(const mpi::job_report& job, const std::string& path) {
  const file_format<mpi::job_report>* format = format_of(path, job_formats);
  // A job has no timeline, and that ending must not pass for plain JSON.
  if (format == nullptr || ends_with(path, ".trace.json")) {
    return cannot_write(path, unknown_ending(job_formats));
  }
  return write_as(*format, job, path);
}

}  // namespace output
BUSYTIME_END_DETAIL
