// A job's report as JSON. Keys are only ever added; tools/report/reader.cpp does the reverse.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "../../mpi/job_report.hpp"
#include "../formats/json/report.hpp"
#include "../formats/values/figures.hpp"

// clang-format off
BUSYTIME_BEGIN_FIELDS

BUSYTIME_WORDS(mpi::basis, "busy", "elapsed", "host", "estimated_busy");

BUSYTIME_FIELDS(mpi::balance,
  BUSYTIME_FIELD(basis, "basis"), BUSYTIME_FIELD(imbalance, "imbalance"),
  BUSYTIME_FIELD(slowest_rank, "slowest_rank"));

BUSYTIME_FIELDS(mpi::rank_row,
  BUSYTIME_FIELD(rank, "rank"), BUSYTIME_FIELD(host, "host"),
  BUSYTIME_FIELD(computing, "computing_ns"), BUSYTIME_FIELD(hidden, "hidden_ns"),
  BUSYTIME_FIELD(exposed, "exposed_ns"), BUSYTIME_FIELD(other_rank, "other_rank_ns"),
  BUSYTIME_FIELD(idle, "idle_ns"), BUSYTIME_FIELD(late, "late_ns"));

BUSYTIME_FIELDS(mpi::job_collective,
  BUSYTIME_FIELD(name, "name"), BUSYTIME_FIELD(ranks, "ranks").or_null(),
  BUSYTIME_FIELD(calls, "calls"), BUSYTIME_FIELD(bytes, "bytes"), BUSYTIME_FIELD(sum, "sum_ns"),
  BUSYTIME_FIELD(transfer, "transfer_ns"), BUSYTIME_FIELD(other_rank, "other_rank_ns"),
  BUSYTIME_FIELD(estimate, "estimate"),
  BUSYTIME_FIELD(bus_bytes_per_second, "bus_bytes_per_second"));

BUSYTIME_FIELDS(mpi::straggler,
  BUSYTIME_FIELD(rank, "rank"), BUSYTIME_FIELD(cause, "cause"), BUSYTIME_BASE(finding, kind));

// The outcome and the scopes have shapes of their own.
BUSYTIME_FIELDS(mpi::job_report,
  BUSYTIME_FIELD(ranks, "ranks"),
  BUSYTIME_FIELD(traced_ranks, "traced_ranks"),
  BUSYTIME_FIELD(incomplete_ranks, "incomplete_ranks"),
  BUSYTIME_FIELD(sampled_ranks, "sampled_ranks"),
  BUSYTIME_FIELD(missing_ranks, "missing_ranks").added(),
  BUSYTIME_FIELD(reason, "reason").or_null(),
  BUSYTIME_FIELD(truncated, "truncated"),
  BUSYTIME_FIELD(warnings, "warnings").added(),
  BUSYTIME_FIELD(findings, "findings").added(),
  BUSYTIME_FIELD(collectives, "collectives").added(),
  BUSYTIME_FIELD(by_rank, "by_rank").added());

BUSYTIME_END_FIELDS
// clang-format on

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr std::uint64_t job_schema = 1;

/// In milliseconds.
inline std::optional<mpi::spread<double>> in_numbers(
    const std::optional<mpi::spread<duration>>& time) {
  if (!time) return std::nullopt;
  return mpi::spread<double>{time->ranks,       time->min.count(), time->mean.count(),
                             time->max.count(), time->min_rank,    time->max_rank};
}

inline std::optional<mpi::spread<double>> job_spread(const figure& of, const mpi::job_row& row) {
  if (of->job_number != nullptr) return row.*of->job_number;
  return of->job_time != nullptr ? in_numbers(row.*of->job_time) : std::nullopt;
}

/// A time's unit is in the keys inside its spread.
inline std::string job_key(const figure& of) {
  return of->job_time != nullptr ? flat_name(of) : flat_key(of);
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
    if (each->job_time == nullptr && each->job_number == nullptr) continue;
    // An opt-in figure is left out where no rank has it.
    const std::optional<mpi::spread<double>> values = job_spread(each, row);
    if (!values && each.top->part != fields::part::none) continue;
    json_spread(json, job_key(each), each->job_time != nullptr, values);
  }
  if (row.other_rank) json_spread(json, "other_rank", true, in_numbers(row.other_rank));
  row.balance ? json_fields{json}.member("balance", *row.balance) : json.null("balance");
}

inline std::string job_json(const mpi::job_report& job) {
  std::string out;
  json_writer json{out, 3};
  json.open(nullptr, '{');
  json.natural("job_schema", job_schema);
  json.text_or_null("error", job.outcome.error);
  json_fields{json}.members(job);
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

}  // namespace output
BUSYTIME_END_DETAIL
