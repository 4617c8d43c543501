#include "members.hpp"

#include <algorithm>
#include <busytime/detail/formats/json/report.hpp>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string>

namespace reports {
namespace {

using fields::kind;
double real_of(json_value from, const position& at, const char* expected) {
  const std::string text{from.text()};
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  if (end == text.c_str() || !std::isfinite(number)) refuse(at, from, expected);
  return number;
}

template <class Integer>
Integer integer_of(json_value from, const position& at) {
  using limits = std::numeric_limits<Integer>;
  const char* expected = limits::is_signed ? "an integer in range" : "a count in range";
  const std::string_view text = from.text();
  Integer exact = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), exact);
  if (fault == std::errc{} && end == text.data() + text.size()) return exact;
  // Programs that hold every number as a double write some integers as 1e+17 or 12.0.
  const double number = real_of(from, at, expected);
  const bool fits =
      number >= static_cast<double>(limits::min()) && number < std::ldexp(1, limits::digits);
  if (!fits || number != std::floor(number)) refuse(at, from, expected);
  return static_cast<Integer>(number);
}

std::uint8_t word_of(json_value from, const position& at, const fields::type& of) {
  std::string known;
  for (std::uint8_t i = 0; i < of.count; ++i) {
    if (from.is_string() && from.string() == of.words[i]) return i;
    detail::put_item(known, ", ", {of.words[i]});
  }
  refuse(at, from, "one of " + known);
}

template <class T>
T& as(void* at) {
  return *static_cast<T*>(at);
}

void restore_host(const object& members, const position& at, busytime::host_figures& host) {
  read_if_there(members, {&at, "system_calls"}, host.system_calls);
  host.time = host.computing + host.waiting_for_cpu + host.in_system_calls + host.unknown;
}

/// The members that JSON has in another shape, or only implies; see `json_walker::put_derived`.
void restore(const object& members, const position& at, const fields::type& of, void* record) {
  if (&of == &type_of<busytime::source_state>()) {
    as<busytime::source_state>(record).asked = true;
  } else if (&of == &type_of<busytime::statistics>()) {
    // The text would otherwise round the average a second time.
    auto& row = as<busytime::statistics>(record);
    const busytime::duration exact =
        row.sum / static_cast<double>(std::max<std::uint64_t>(row.calls, 1));
    if (detail::output::nearest_ns(exact) == detail::output::nearest_ns(row.average))
      row.average = exact;
  } else if (&of == &type_of<busytime::figures>()) {
    auto& call = as<busytime::figures>(record);
    if (call.host_gaps) restore_host(members, at, *call.host_gaps);
    if (!call.counters) return;
    busytime::counter_figures& counters = *call.counters;
    const double bytes = static_cast<double>(counters.dram_read_bytes.value_or(0)) +
                         static_cast<double>(counters.dram_write_bytes.value_or(0));
    counters.time = counters.dram_bytes_per_second > 0.0
                        ? busytime::duration{1000 * bytes / *counters.dram_bytes_per_second}
                        : call.busy.value_or(busytime::duration{});
  } else if (&of == &type_of<busytime::report>()) {
    auto& result = as<busytime::report>(record);
    read_if_there(members, {&at, "lossless"}, result.only_pending);
    result.only_pending &= !result.complete;
    const position threads_at{&at, "host_threads"};
    const json_value* threads = find(members, threads_at);
    if (threads == nullptr || threads->is_null()) return;
    read_value(*threads, threads_at, detail::output::host_threads_type,
               &result.host_threads.emplace());
    restore_host(members, at, *result.host_threads);
  }
}

bool has_any_of(const object& members, const position& at, const fields::type& of) {
  return std::any_of(of.begin(), of.end(), [&](const fields::field& each) {
    const json_value* found = each.in_json ? find(members, {&at, each.key}) : nullptr;
    return found != nullptr && !found->is_null();
  });
}

/// A missing number must not pass for 0, so a key is required unless some release leaves it out.
bool is_required(const fields::field& member, const void* record) {
  if (member.applies != nullptr) return member.applies(record);
  return member.is_in_every_release && member.of->what != kind::optional &&
         member.empty == fields::if_empty::written && member.part == fields::part::none;
}

}  // namespace

void refuse(const position& at, json_value found, const std::string& expected) {
  throw bad_input{at.text() + " must be " + expected + ", not " + detail::fitted(found.text(), 40)};
}

const json_value* find(const object& members, const position& at) {
  const json_value* found = nullptr;
  for (const auto& [key, value] : members) {
    if (key != at.key) continue;
    if (found != nullptr) throw bad_input{at.text() + " is there twice"};
    found = &value;
  }
  return found;
}

const json_value& required(const object& members, const position& at) {
  const json_value* found = find(members, at);
  if (found == nullptr) throw bad_input{at.text() + " is missing"};
  return *found;
}

void read_value(json_value from, const position& at, const fields::type& of, void* to) {
  const auto require = [&](bool holds, const char* expected) {
    if (!holds) refuse(at, from, expected);
  };
  switch (of.what) {
    case kind::flag:
      require(from.text() == "true" || from.text() == "false", "true or false");
      as<bool>(to) = from.text() == "true";
      break;
    case kind::word: as<std::uint8_t>(to) = word_of(from, at, of); break;
    case kind::int32: as<std::int32_t>(to) = integer_of<std::int32_t>(from, at); break;
    case kind::uint32: as<std::uint32_t>(to) = integer_of<std::uint32_t>(from, at); break;
    case kind::int64: as<std::int64_t>(to) = integer_of<std::int64_t>(from, at); break;
    case kind::uint64: as<std::uint64_t>(to) = integer_of<std::uint64_t>(from, at); break;
    case kind::real: as<double>(to) = from.is_null() ? NAN : real_of(from, at, "a number"); break;
    case kind::time:
      as<busytime::duration>(to) = std::chrono::nanoseconds{integer_of<std::int64_t>(from, at)};
      break;
    case kind::text:
      require(from.is_string(), "a string");
      as<std::string>(to) = from.string();
      break;
    case kind::record:
      require(from.is_object(), "an object");
      read_members(from.members(), at, of, to);
      break;
    case kind::optional:
      if (!from.is_null()) read_value(from, at, *of.item, of.refill(to, 1));
      break;
    case kind::dimensions:
    case kind::list: {
      require(from.is_array(), "a list");
      const object items = from.members();
      const bool is_list = of.what == kind::list;
      require(is_list || items.size() == 3, "three counts");
      const fields::type& item = is_list ? *of.item : type_of<std::uint32_t>();
      void* const first = is_list ? of.refill(to, items.size()) : to;
      for (std::size_t i = 0; i < items.size(); ++i) {
        read_value(items[i].second, {&at, nullptr, i}, item,
                   fields::offset_by(first, i * item.size));
      }
    }
  }
}

void read_members(const object& members, const position& at, const fields::type& of, void* record) {
  for (const fields::field& each : of) {
    if (!each.in_json) continue;
    if (each.key == nullptr) {
      const fields::type& inner = held_type(each);
      if (each.of->what == kind::optional && !has_any_of(members, at, inner)) continue;
      read_members(members, at, inner, place_for(each, record));
      continue;
    }
    const position member_at{&at, each.key};
    const json_value* found =
        is_required(each, record) ? &required(members, member_at) : find(members, member_at);
    if (found == nullptr || (found->is_null() && each.empty == fields::if_empty::null)) continue;
    read_value(*found, member_at, *each.of, fields::offset_by(record, each.offset));
  }
  restore(members, at, of, record);
}

}  // namespace reports
