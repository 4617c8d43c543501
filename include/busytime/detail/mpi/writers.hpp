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
#include "../formats/figures/table.hpp"
#include "../formats/format.hpp"
#include "../formats/json/writer.hpp"
#include "../formats/text/layout.hpp"
#include "../formats/values/scope_paths.hpp"
#include "../formats/values/units.hpp"
#include "../os/file.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline const char* name_of(mpi::basis basis) {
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
  const std::string calls = decimal(nearest(row.calls.mean));
  if (!row.balance) {
    return table.row(label, {decimal(row.ranks), calls, "n/a", "n/a", "n/a", "n/a", "n/a", "n/a"});
  }
  const mpi::spread<duration>& time = *row.of(row.balance->basis);
  table.row(label, {decimal(row.ranks), calls, name_of(row.balance->basis), time_text(time.min),
                    time_text(time.mean), time_text(time.max), significant(row.balance->imbalance),
                    decimal(row.balance->slowest_rank)});
}

/// With times in milliseconds.
inline std::optional<mpi::spread<double>> job_spread(const figure& of, const mpi::job_row& row) {
  if (of.job_number != nullptr) return row.*of.job_number;
  if (of.job_time == nullptr || !(row.*of.job_time)) return std::nullopt;
  const mpi::spread<duration>& time = *(row.*of.job_time);
  return mpi::spread<double>{time.ranks,       time.min.count(), time.mean.count(),
                             time.max.count(), time.min_rank,    time.max_rank};
}

inline bool is_estimate(usage_part part, const mpi::job_row& row) {
  const auto on_any_rank = [](const auto& flag) { return flag && flag->max > 0; };
  return (part == usage_part::counters && on_any_rank(row.counters_estimate)) ||
         (part == usage_part::energy && on_any_rank(row.energy_estimate)) ||
         (part == usage_part::host && on_any_rank(row.host_estimate));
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
      if (each.heading == nullptr || !values) continue;
      if (!std::exchange(named, true)) table.row(joined(row.path), {});
      const bool marked = is_estimate(each.part, row) && !ends_with(each.key, "alone");
      const auto cell = [&](double value) {
        return concat({marked ? "~" : "", each.unit.text == literal_of ? decimal(nearest(value))
                                                                       : each.unit.text(value)});
      };
      table.row(concat({"  ", each.flat_key()}),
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

inline void json_bounds(json_writer& json, const mpi::spread<duration>& time) {
  json.time("min_ns", time.min);
  json.time("mean_ns", time.mean);
  json.time("max_ns", time.max);
}

inline void json_bounds(json_writer& json, const mpi::spread<double>& number) {
  // The bounds of a count are written as integers.
  const auto bound = [&](const char* key, double value) {
    value == std::floor(value) ? json.integer(key, nearest(value)) : json.real(key, value);
  };
  bound("min", number.min);
  json.real("mean", number.mean);
  bound("max", number.max);
}

template <class Value>
void json_spread(json_writer& json, const char* key,
                 const std::optional<mpi::spread<Value>>& values) {
  if (!values) return json.null(key);
  json.open(key, '{');
  json.integer("ranks", values->ranks);
  json_bounds(json, *values);
  json.integer("min_rank", values->min_rank);
  json.integer("max_rank", values->max_rank);
  json.close('}');
}

inline void json_job_row(json_writer& json, const mpi::job_row& row) {
  json.texts("path", row.path);
  json.integer("ranks", row.ranks);
  json_spread<double>(json, "calls", row.calls);
  for (const figure& each : scope_figures) {
    // An opt-in figure is left out where no rank has it. A time's unit is in the keys inside.
    const bool optional = each.part != usage_part::none;
    if (optional && !job_spread(each, row)) continue;
    const std::string key =
        each.flat_key() + (optional && each.job_time == nullptr ? each.unit.suffix : "");
    if (each.job_time != nullptr) json_spread(json, key.c_str(), row.*each.job_time);
    if (each.job_number != nullptr) json_spread(json, key.c_str(), row.*each.job_number);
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
  json.objects("scopes", job.scopes, json_job_row);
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
