#include "reader.hpp"

#include <busytime/detail/mpi/job_json.hpp>
#include <cstdint>
#include <optional>
#include <string>

#include "members.hpp"

namespace reports {
namespace {

namespace mpi = busytime::mpi;

template <class Value>
std::optional<mpi::spread<Value>> spread_in(const object& row, const position& at) {
  const json_value* found = find(row, at);
  if (found == nullptr || found->is_null()) return std::nullopt;
  if (!found->is_object()) refuse(at, *found, "an object");
  const object members = found->members();
  constexpr bool is_time = std::is_same_v<Value, busytime::duration>;
  mpi::spread<Value> spread;
  read_required(members, {&at, "ranks"}, spread.ranks);
  read_required(members, {&at, is_time ? "min_ns" : "min"}, spread.min);
  read_required(members, {&at, is_time ? "mean_ns" : "mean"}, spread.mean);
  read_required(members, {&at, is_time ? "max_ns" : "max"}, spread.max);
  read_required(members, {&at, "min_rank"}, spread.min_rank);
  read_required(members, {&at, "max_rank"}, spread.max_rank);
  return spread;
}

mpi::job_row job_row_of(json_value from, const position& at) {
  if (!from.is_object()) refuse(at, from, "an object");
  const object members = from.members();
  mpi::job_row row;
  read_required(members, {&at, "path"}, row.path);
  read_required(members, {&at, "ranks"}, row.ranks);
  const position calls_at{&at, "calls"};
  const auto calls = spread_in<double>(members, calls_at);
  if (!calls) refuse(calls_at, required(members, calls_at), "an object");
  row.calls = *calls;
  for (const fields::figure& each : fields::scope_figures) {
    const std::string key = detail::output::job_key(each);
    const position key_at{&at, key.c_str()};
    if (each->job_time != nullptr)
      row.*each->job_time = spread_in<busytime::duration>(members, key_at);
    if (each->job_number != nullptr) row.*each->job_number = spread_in<double>(members, key_at);
  }
  row.other_rank = spread_in<busytime::duration>(members, {&at, "other_rank"});
  read_if_there(members, {&at, "balance"}, row.balance);
  return row;
}

mpi::job_report job_in(const object& members) {
  const position top, scopes_at{&top, "scopes"};
  mpi::job_report job;
  read_members(members, top, type_of<mpi::job_report>(), &job);
  std::optional<std::string> error;
  read_if_there(members, {&top, "error"}, error);
  job.outcome.error = error.value_or("");
  const json_value& scopes = required(members, scopes_at);
  if (!scopes.is_array()) refuse(scopes_at, scopes, "a list");
  for (const auto& [unnamed, row] : scopes.members()) {
    job.scopes.push_back(job_row_of(row, {&scopes_at, nullptr, job.scopes.size()}));
  }
  return job;
}

}  // namespace

input from_json(std::string_view text) {
  const std::vector<json_value> documents = json_value::documents(text);
  const object members =
      !documents.empty() && documents[0].is_object() ? documents[0].members() : object{};
  const position top;
  if (find(members, {&top, "traceEvents"}) != nullptr) {
    throw bad_input{
        "it is a timeline for Perfetto, not a report; name the run's .json or recording"};
  }
  const bool is_job = find(members, {&top, "job_schema"}) != nullptr;
  const position schema_at{&top, is_job ? "job_schema" : "schema"};
  const std::uint64_t known = is_job ? detail::output::job_schema : detail::output::report_schema;
  const json_value* schema = find(members, schema_at);
  if (schema == nullptr)
    throw bad_input{"it is JSON, but not a busytime report: it has no \"schema\""};
  std::uint64_t given = 0;
  read_required(members, schema_at, given);
  if (given != known) {
    throw bad_input{"it has schema " + std::string{schema->text()} +
                    ", and busytime " BUSYTIME_VERSION " reads schema " + std::to_string(known)};
  }
  if (documents.size() > 1) {
    throw bad_input{"it holds " + std::to_string(documents.size()) +
                    " JSON values, as a .jsonl log of intervals does; pick one line, as in: tail "
                    "-n 1 FILE | busytime-report -"};
  }
  input read;
  if (is_job) read.job = job_in(members);
  if (!is_job) read_members(members, top, type_of<busytime::report>(), &read.result);
  return read;
}

}  // namespace reports
