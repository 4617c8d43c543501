// A scope's figures as members of a JSON object.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "../../base/containers/vector.hpp"
#include "../figures/table.hpp"
#include "writer.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

using figure_list = vector<const figure*>;

/// These figures and groups come first, in this order, so that reports of different releases can be
/// compared line by line. The rest follow in the order of the table.
inline constexpr std::string_view leading_keys[] = {
    "calls",          "open_calls",     "partial_calls",
    "replayed_calls", "elapsed_calls",  "busy_per_call",
    "operations",     "busy",           "sum",
    "span",           "gaps",           "self_busy",
    "delay",          "shared",         "elapsed",
    "host",           "first_call_host"};

/// The figures for each part of a scope's object.
struct json_layout {
  figure_list totals, by_cause, per_stream;
  bool has_sources, has_host;

  BUSYTIME_COLD explicit json_layout(const report& whole)
      : has_sources{asks_for_a_source(whole)}, has_host{whole.sources.host.asked} {
    const auto key_of = [](const figure& each) {
      return each.group != nullptr ? each.group->key : each.key;
    };
    for (const std::string_view key : leading_keys) {
      for (const figure& each : scope_figures) {
        if (key == key_of(each)) totals.push_back(&each);
      }
    }
    for (const figure* each : figures_of(whole)) {
      if (each->is_per_stream) per_stream.push_back(each);
      if (each->group != nullptr && each->group->by_cause) {
        const figure** after_group = by_cause.end();
        for (const figure*& other : by_cause) {
          if (other->group == each->group) after_group = &other + 1;
        }
        by_cause.insert(after_group, each);
      } else if (std::find(totals.begin(), totals.end(), each) == totals.end()) {
        totals.push_back(each);
      }
    }
  }
};

BUSYTIME_COLD void json_figure(json_writer& json, const figure& written, const scope_row& row) {
  const std::string value = written.literal(row);
  json.literal(written.json_key().c_str(), value.empty() ? "null" : std::string_view{value});
}

BUSYTIME_COLD void json_figures(json_writer& json, const figure_list& list, const scope_row& row) {
  for (auto next = list.begin(); next != list.end();) {
    const figure_group* group = (*next)->group;
    if (group == nullptr) {
      json_figure(json, **next++, row);
      continue;
    }
    const auto end =
        std::find_if(next, list.end(), [&](const figure* each) { return each->group != group; });
    if (std::any_of(next, end, [&](const figure* each) { return is_present(each->read(row)); })) {
      json.open(group->key, '{');
      for (; next != end; ++next) json_figure(json, **next, row);
      json.close('}');
    } else {
      json.null(group->key);
    }
    next = end;
  }
}

}  // namespace output
BUSYTIME_END_DETAIL
