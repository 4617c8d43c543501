// Adds up records by the merge rules of their fields.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "../base/containers/text_index.hpp"
#include "../base/containers/vector.hpp"
#include "../base/numbered_names.hpp"
#include "../base/sorting.hpp"
#include "../base/strings.hpp"
#include "value.hpp"

BUSYTIME_BEGIN_DETAIL
namespace fields {

/// Records or values of one type; never empty.
using addends = vector<const void*>;

/// Equal for names that differ only by numbers, and for no name that holds a '#' of its own.
inline std::string family_of(std::string_view name) { return name_pattern(name, "0"); }

/// Puts "*" for each number of `label` that differs in `other`, a name of the same family.
BUSYTIME_COLD void generalize(std::string& label, std::string_view other) {
  if (label == other) return;
  std::string out;
  for (std::string_view own = label; !own.empty() && !other.empty();) {
    const std::string_view token = next_name_token(own).text;
    out.append(token == next_name_token(other).text ? token : "*");
  }
  label.swap(out);
}

inline void put_identity(std::string& out, value of) {
  if (of.of->what == kind::record) {
    for (const field& each : *of.of) {
      if (each.rule == merge::identity) put_identity(out, read(each, of.at));
    }
  } else if (of.of->what == kind::list) {
    for (const std::string& name : as<scope_path>(of.at)) put(out, {family_of(name), "\n"});
  } else if (of.of->what == kind::text) {
    put(out, {as<std::string>(of.at), "\n"});
  } else {
    out.append(static_cast<const char*>(of.at), of.of->size);
  }
}

inline void merge_records(const type& of, void* to, const addends& records);

/// Adds up the entries that have the same identity, and puts the largest first.
inline void merge_lists(const type& of, void* to, const addends& lists) {
  const type& entry = *of.item;
  text_index identities;
  vector<addends> groups;
  vector<double> ranks;
  std::string identity;
  for (const void* each : lists) {
    const items entries = of.view(each);
    for (std::size_t i = 0; i < entries.count; ++i) {
      const value next{&entry, offset_by(entries.first, i * entry.size)};
      identity.clear();
      put_identity(identity, next);
      const std::size_t group = identities.add(identity);
      if (group == groups.size()) {
        groups.emplace_back();
        ranks.push_back(0);
      }
      groups[group].push_back(next.at);
      ranks[group] += rank_of(next);
    }
  }
  void* next = of.refill(to, groups.size());
  for (const std::size_t group : largest_first(ranks)) {
    merge_records(entry, next, groups[group]);
    next = offset_by(next, entry.size);
  }
}

/// `to` holds the values before `more`, and `weight` is the share of `more` in a mean.
inline void merge_value(merge rule, void* to, value more, double weight) {
  const kind what = more.of->what;
  if (what == kind::list) {
    scope_path& path = *static_cast<scope_path*>(to);
    const auto& other = as<scope_path>(more.at);
    for (std::size_t i = 0; i < path.size() && i < other.size(); ++i) generalize(path[i], other[i]);
  } else if (what == kind::text) {
    std::string& text = *static_cast<std::string*>(to);
    if (text.empty()) text = as<std::string>(more.at);
  } else if (what == kind::word) {
    auto& word = *static_cast<std::uint8_t*>(to);
    if (word != as<std::uint8_t>(more.at)) word = static_cast<std::uint8_t>(more.of->count - 1);
  } else if (what == kind::flag) {
    *static_cast<bool*>(to) |= as<bool>(more.at);
  } else if (what == kind::uint64 || what == kind::int64) {
    auto& number = *static_cast<std::uint64_t*>(to);
    const auto other = as<std::uint64_t>(more.at);
    number = rule == merge::maximum ? std::max(number, other) : number + other;
  } else if (what == kind::uint32 || what == kind::int32) {
    auto& number = *static_cast<std::uint32_t*>(to);
    const auto other = as<std::uint32_t>(more.at);
    number = rule == merge::maximum ? std::max(number, other) : number + other;
  } else if (what == kind::real || what == kind::time) {
    double own = 0, other = 0;  // a duration is a double too
    std::memcpy(&own, to, sizeof own);
    std::memcpy(&other, more.at, sizeof other);
    const double merged = rule == merge::maximum ? std::max(own, other)
                          : rule == merge::mean  ? own + (other - own) * weight
                                                 : own + other;
    std::memcpy(to, &merged, sizeof merged);
  }
}

/// `record` has its default for `member`. `values` is only there to save allocations.
inline void merge_member(const field& member, void* record, const addends& records,
                         addends& values) {
  if (member.rule == merge::derived) {
    const double number = member.by(record);
    if (number > 0) *static_cast<double*>(place_for(member, record)) = number;
    return;
  }
  const type& of = held_type(member);
  const bool takes_first =
      member.rule == merge::any_one || (member.rule == merge::identity && of.what < kind::record);
  values.clear();
  for (const void* each : records) {
    if (takes_first && !values.empty()) break;
    if (const value held = read(member, each)) {
      values.push_back(held.at);
    } else if (member.rule != merge::sum_of_known || member.by(each) > 0) {
      return;
    }
  }
  if (values.empty()) return;

  void* const to = place_for(member, record);
  if (of.what == kind::record) return merge_records(of, to, values);
  if (of.what == kind::list && member.rule != merge::identity) return merge_lists(of, to, values);
  if (of.what == kind::list) {
    *static_cast<scope_path*>(to) = as<scope_path>(values[0]);
  } else if (of.what == kind::text) {
    *static_cast<std::string*>(to) = as<std::string>(values[0]);
  } else {
    std::memcpy(to, values[0], of.size);
  }
  double weights = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double weight = member.rule == merge::mean ? member.by(records[i]) : 0;
    weights += weight;
    if (i > 0) merge_value(member.rule, to, {&of, values[i]}, weights > 0 ? weight / weights : 0);
  }
}

/// `to` is a default record.
inline void merge_records(const type& of, void* to, const addends& records) {
  addends values;
  for (const field& each : of) {
    if (each.rule != merge::dropped) merge_member(each, to, records, values);
  }
}

}  // namespace fields
BUSYTIME_END_DETAIL
