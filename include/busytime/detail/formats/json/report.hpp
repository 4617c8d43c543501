// Results as JSON, by the lists of fields. docs/report.schema.json describes the report; fields are
// only ever added.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "../../fields/figures.hpp"
#include "../../os/clock.hpp"
#include "../values/kernel_name.hpp"
#include "../values/rounding.hpp"
#include "writer.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr std::uint64_t report_schema = 1;

/// JSON has only the first three fields of `report::host_threads`.
inline constexpr fields::type host_threads_type{fields::kind::record, sizeof(host_figures), 3,
                                                fields::type_of<host_figures>().members};

/// `Writer` is `json_writer`, or has its functions and builds something else.
template <class Writer>
class json_walker {
 public:
  explicit json_walker(Writer& to, fields::part_set asked = {}) : to_{to}, asked_{asked} {}

  /// Writes the members of `record` into the object that is open.
  template <class Record>
  void members(const Record& record) {
    put_members({&fields::type_of<Record>(), &record, nullptr});
  }

  template <class Value>
  void member(const char* key, const Value& value) {
    put_value(key, {&fields::type_of<Value>(), &value}, {});
  }

  /// `held` is in the record `in`.
  [[gnu::noinline]] void put_value(const char* key, fields::value held, const place& in) {
    using fields::as;
    using fields::kind;
    if (!held) return to_.null(key);
    switch (held.of->what) {
      case kind::flag: return to_.flag(key, as<bool>(held.at));
      case kind::word: return to_.text(key, word_of(held));
      case kind::int32: return to_.integer(key, as<std::int32_t>(held.at));
      case kind::uint32: return to_.integer(key, as<std::uint32_t>(held.at));
      case kind::int64: return to_.integer(key, as<std::int64_t>(held.at));
      case kind::uint64: return to_.natural(key, as<std::uint64_t>(held.at));
      case kind::real: return to_.real(key, as<double>(held.at));
      case kind::time: return to_.integer(key, written_ns(as<duration>(held.at), in));
      case kind::text: return to_.text(key, as<std::string>(held.at));
      case kind::dimensions:
        return put_array(key, fields::type_of<std::uint32_t>(), {held.at, 3}, in);
      case kind::list: return put_array(key, *held.of->item, held.of->view(held.at), in);
      default:
        to_.open(key, '{');
        put_members({held.of, held.at, in.record});
        to_.close('}');
    }
  }

  /// The members of an absent record are all null.
  [[gnu::noinline]] void put_members(const place& in) {
    if (in.as<fields::report_header>() != nullptr) {
      to_.natural("schema", report_schema);
      to_.text("version", BUSYTIME_VERSION);
    }
    const bool is_scope = in.as<scope_row>() != nullptr;
    in_scope_ |= is_scope;
    for (const fields::field& each : *in.of) {
      if (!each.in_json || !asked_.has(each.part)) continue;
      const fields::value held = read(each, in.record);
      if (each.empty != fields::if_empty::written && is_empty(each, in.record)) {
        if (each.empty == fields::if_empty::null) to_.null(each.key);
      } else if (each.key == nullptr) {
        put_members({held.of, held.at, in.record});
      } else {
        put_value(each.key, held, in);
      }
    }
    put_derived(in);
    in_scope_ &= !is_scope;
  }

 private:
  void put_array(const char* key, const fields::type& of, fields::items all, const place& in) {
    to_.open(key, '[');
    for (std::size_t i = 0; i < all.count; ++i) {
      put_value(nullptr, {&of, fields::offset_by(all.first, i * of.size)}, in);
    }
    to_.close(']');
  }

  /// The keys that are not simply a member. tools/report/members.cpp does the reverse.
  void put_derived(const place& in) {
    if (const auto* kernel = in.as<kernel_row>()) {
      to_.text("short_name", short_kernel_name(kernel->name));
    } else if (in.as<unified_memory_figures>() != nullptr) {
      to_.flag("estimate", in_scope_);
    } else if (const auto* call = in.as<figures>()) {
      put_system_calls(call->host_gaps);
    } else if (in.as<fields::report_header>() != nullptr) {
      const auto& result = fields::as<report>(in.record);
      to_.flag("lossless", result.lossless());
      if (whole_replays(result) > 0) to_.natural("whole_replays", whole_replays(result));
    } else if (const auto* result = in.as<report>(); result && asked_.has(fields::part::host)) {
      const std::optional<host_figures>& threads = result->host_threads;
      put_value("host_threads", {&host_threads_type, threads ? &*threads : nullptr}, in);
      put_system_calls(threads);
    }
  }

  void put_system_calls(const std::optional<host_figures>& host) {
    if (!asked_.has(fields::part::host)) return;
    host ? member("system_calls", host->system_calls)
         : member("system_calls", std::vector<system_call_time>{});
  }

  Writer& to_;
  fields::part_set asked_;
  bool in_scope_ = false;
};

using json_fields = json_walker<json_writer>;

/// With `is_line`, the document is on one line and has the time.
BUSYTIME_COLD std::string json_document(const report& result, bool is_line) {
  std::string out;
  json_writer json{out, is_line ? 0U : 3U};
  json.open(nullptr, '{');
  if (is_line) json.integer("written_unix_ms", unix_time() / millisecond);
  json_fields{json, fields::part_set{result}}.members(result);
  json.close('}');
  return out;
}

inline std::string json_report(const report& result) { return json_document(result, false); }
inline std::string json_line(const report& result) { return json_document(result, true); }

}  // namespace output
BUSYTIME_END_DETAIL
