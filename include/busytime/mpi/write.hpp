// A job's report as text and JSON. docs/mpi.md describes both.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>

#include "../detail/formats/json/writer.hpp"
#include "../detail/formats/text/layout.hpp"
#include "../detail/formats/values/units.hpp"
#include "../detail/mpi/figures.hpp"
#include "../detail/os/file.hpp"
#include "job_report.hpp"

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
  if (job.truncated)
    put(out, {"  only the first ", count(job.scopes.size(), "scope"), " are shown\n"});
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

inline void json_bounds(json_writer& json, const mpi::spread<duration>& time) {
  json.time("min_ns", time.min);
  json.time("mean_ns", time.mean);
  json.time("max_ns", time.max);
}

inline void json_bounds(json_writer& json, const mpi::spread<double>& number) {
  json.integer("min", nearest(number.min));
  json.real("mean", number.mean);
  json.integer("max", nearest(number.max));
}

template <class Value>
void json_spread(json_writer& json, const char* key,
                 const std::optional<mpi::spread<Value>>& figure) {
  if (!figure) return json.null(key);
  json.open(key, '{');
  json.integer("ranks", figure->ranks);
  json_bounds(json, *figure);
  json.integer("min_rank", figure->min_rank);
  json.integer("max_rank", figure->max_rank);
  json.close('}');
}

inline void json_job_row(json_writer& json, const mpi::job_row& row) {
  json.texts("path", row.path);
  json.integer("ranks", row.ranks);
  json_spread<double>(json, "calls", row.calls);
  json_spread(json, "operations", row.operations);
  for (const ranks::time_figure& figure : ranks::time_figures) {
    json_spread(json, figure.json_key, row.*figure.reduced);
  }
  if (!row.balance) return json.null("balance");
  json.open("balance", '{');
  json.text("basis", name_of(row.balance->basis));
  json.real("imbalance", row.balance->imbalance);
  json.integer("slowest_rank", row.balance->slowest_rank);
  json.close('}');
}

}  // namespace output
BUSYTIME_END_DETAIL

BUSYTIME_BEGIN
namespace mpi {

/// A table with, for each scope, the figure that its ranks are compared by.
[[nodiscard]] inline std::string to_text(const job_report& job) {
  std::string out;
  if (!job.outcome) {
    detail::output::put_paragraph(out, "busytime: ", {job.outcome.error});
    return out;
  }
  detail::output::put_job_header(out, job);
  detail::output::text_table table;
  table.row("scope", {"ranks", "calls", "time", "min", "mean", "max", "max/mean", "slowest"});
  for (const job_row& row : job.scopes) detail::output::put_job_row(table, row);
  out.push_back('\n');
  table.put_into(out);
  return out;
}

/// Every figure, as JSON.
[[nodiscard]] inline std::string to_json(const job_report& job) {
  std::string out;
  detail::output::json_writer json{out, 3};
  json.open(nullptr, '{');
  json.natural("job_schema", 1);
  json.text_or_null("error", job.outcome.error);
  json.integer("ranks", job.ranks);
  json.integer("traced_ranks", job.traced_ranks);
  json.integer("incomplete_ranks", job.incomplete_ranks);
  json.integer("sampled_ranks", job.sampled_ranks);
  json.text_or_null("reason", job.reason);
  json.flag("truncated", job.truncated);
  json.objects("scopes", job.scopes, detail::output::json_job_row);
  json.close('}');
  return out;
}

/// Prints `to_text(job)`. Call it on one rank.
inline status print(const job_report& job, std::FILE* to = stderr) {
  const int error = to != nullptr ? detail::write_stream(to, to_text(job)) : EBADF;
  if (error == 0) return {};
  return {detail::concat({"cannot print the report: ", std::strerror(error)})};
}

/// Writes a .txt or .json file, whole or not at all. Call it on one rank.
inline status write(const job_report& job, const std::string& path) {
  const bool json = detail::ends_with(path, ".json") && !detail::ends_with(path, ".trace.json");
  const char* why = "unknown ending; use .txt or .json";
  if (json || detail::ends_with(path, ".txt")) {
    const int error = detail::save(path, json ? to_json(job) : to_text(job));
    if (error == 0) return {};
    why = std::strerror(error);
  }
  return {detail::concat({"cannot write the report to \"", detail::printable(path), "\": ", why})};
}

}  // namespace mpi
BUSYTIME_END
