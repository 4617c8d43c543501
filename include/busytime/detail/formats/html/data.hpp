// The data that the page embeds: the JSON report's shape, cut down until it fits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "../../base/containers/vector.hpp"
#include "../json/report.hpp"
#include "../text/estimates.hpp"
#include "../text/usage.hpp"
#include "../text/verdict.hpp"
#include "../values/kernel_labels.hpp"
#include "../view/scope_view.hpp"
#include "lanes.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

class page_data {
 public:
  /// With the rest of the page, this stays under 5 MB.
  static constexpr std::size_t most_bytes = 4'500'000;
  static constexpr std::size_t most_scopes = 2048;

  BUSYTIME_COLD explicit page_data(const report& result)
      : result_{result}, scopes_{scope_view{result, {}, {most_scopes}}.scopes()} {
    if (result.timeline) lanes_.emplace(result, *result.timeline);
  }

  /// JSON that can stand inside a script element.
  BUSYTIME_COLD std::string text() {
    std::string out = text_of_size(unlimited);
    for (std::size_t size = most_scopes; out.size() > most_bytes && size > 0; size /= 2) {
      out = text_of_size(size);
    }
    return out;
  }

 private:
  /// `size` is the number of scopes, and every other list is in proportion.
  BUSYTIME_COLD std::string text_of_size(std::size_t size) {
    shortened_ = false;
    used_names_.assign(result_.names.size(), false);
    std::string plain;
    json_writer json{plain, 0};
    json.open(nullptr, '{');
    json_fields walker{json, fields::part_set{result_}};
    const place header{&fields::type_of<fields::report_header>(), &result_, nullptr};
    walker.put_members(header);
    std::string command;
    for (const std::string& word : result_.command_line) put_item(command, " ", {word});
    json.text("command", fitted(command, 1000));
    json.open("devices", '[');
    for (const device_row& device : result_.devices) put_device(json, copy_of(device), size);
    json.close(']');
    std::vector<finding> findings = copy_of(result_.findings);
    for (finding& found : findings) shorten(found.path);
    walker.member("findings", findings);
    const std::size_t rows = put_scopes(json, walker, size);
    summaries tables{first(result_.kernels, size / 2), copy_of(result_.copies),
                     first(result_.api, size / 2), copy_of(result_.unified_memory)};
    if (size != unlimited) shorten(tables, unlimited, 4);
    walker.members(tables);
    std::vector<std::string> labels = kernel_labels(tables.kernels, tables.kernels.size(), 120);
    walker.member("kernel_labels", labels);
    put_totals(json, size);
    put_usage(json, size);
    put_names(json);
    walker.member("streams", result_.streams);
    if (lanes_) {
      json.open("timeline", '{');
      lanes_->write(json, 16 * std::min(size, most_scopes));
      json.close('}');
    }
    json.open("left_out", '{');
    json.natural("scopes", result_.scopes.size() - rows);
    json.natural("kernels", result_.kernels.size() - tables.kernels.size());
    json.flag("details", shortened_);
    json.close('}');
    json.close('}');

    // In JSON a '<' can only be inside a string, and without one nothing can end the element.
    std::string out;
    for (const char c : plain) c == '<' ? out.append("\\u003c") : out.append(1, c);
    return out;
  }

  template <class Entry>
  static std::vector<Entry> first(const std::vector<Entry>& entries, std::size_t most) {
    std::vector<Entry> kept(std::min(most, entries.size()));
    for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = copy_of(entries[i]);
    return kept;
  }

  template <class Entry>
  void shorten(std::vector<Entry>& entries, std::size_t most) {
    shortened_ |= entries.size() > most;
    while (entries.size() > most) entries.pop_back();
  }

  /// Each row repeats its full path, so a few very long ones could fill the page.
  BUSYTIME_COLD void shorten(scope_path& path) {
    constexpr std::size_t most = 1024;
    if (joined(path).size() <= 2 * most) return;
    shortened_ = true;
    for (std::string& name : path) {
      name =
          fitted(name, &name == &path.back() ? 200 : std::max<std::size_t>(most / path.size(), 8));
    }
  }

  BUSYTIME_COLD void shorten(summaries& tables, std::size_t most, std::size_t most_launches) {
    shorten(tables.kernels, most);
    shorten(tables.copies, most);
    shorten(tables.api, most);
    for (kernel_row& kernel : tables.kernels) shorten(kernel.launches, most_launches);
  }

  BUSYTIME_COLD void shorten(scope_row& row, bool is_leading) {
    const std::size_t most = is_leading ? 8 : 1;
    shorten(row, most, most / 4);
    shorten(row.blockers, most);
    shorten(row.shared_with, most);
    shorten(row.host_stalls, most);
    shorten(row.streams, is_leading ? most : 0);
    shortened_ |= row.slowest && !is_leading;
    if (!is_leading) row.slowest.reset();
  }

  BUSYTIME_COLD void put_device(json_writer& json, device_row device, std::size_t size) {
    json.open(nullptr, '{');
    std::vector<std::string> labels;
    if (device.account) {
      json.text("idle_causes", idle_causes_text(*device.account));
      std::vector<idle_time>& idle = device.account->idle_by;
      const std::size_t most = std::min<std::size_t>(size / 8, 64);
      if (idle.size() > most) idle = merged_idle_times(*device.account);
      shorten(idle, most);
      for (idle_time& each : idle) {
        shorten(each.path);
        labels.push_back(idle_label(each));
      }
    }
    if (device.memory) device.memory->at_peak.clear();
    if (device.communication) {
      device.communication->communicators.clear();
      shorten(device.communication->collectives, 10);
      for (collective_row& each : device.communication->collectives) {
        each.sample_numbers.clear();
        each.sample_ns.clear();
      }
    }
    json_fields{json}.members(device);
    json_fields{json}.member("idle_labels", labels);
    json.close('}');
  }

  /// Returns how many of the report's rows they stand for.
  BUSYTIME_COLD std::size_t put_scopes(json_writer& json, json_fields& walker, std::size_t size) {
    std::size_t rows = 0;
    json.open("scopes", '[');
    for (const shown_scope& shown : scopes_) {
      if (shown.rank >= size) continue;
      rows += shown.rows;
      scope_row row = copy_of<scope_row>(shown);
      row.devices.clear();
      if (size != unlimited) shorten(row, shown.rank <= size / 32);
      shorten(row.path);
      for (blocker& other : row.blockers) shorten(other.path);
      for (neighbour& other : row.shared_with) shorten(other.path);
      if (row.slowest) use_names(*row.slowest);
      json.open(nullptr, '{');
      json.natural("rows", shown.rows);
      walker.members(row);
      json.close('}');
    }
    json.close(']');
    return rows;
  }

  BUSYTIME_COLD void put_totals(json_writer& json, std::size_t size) const {
    text_page page{result_, short_limits[0]};
    put_cost(page);
    put_estimates(page, scopes_, std::min<std::size_t>(size, 40));
    if (!page.left_out.empty()) put_paragraph(page.out, "left out: ", {page.left_out});
    if (!page.out.empty()) json.text("estimates", page.out);
  }

  /// The text report's sections, which mark estimates and say what is missing.
  BUSYTIME_COLD void put_usage(json_writer& json, std::size_t size) const {
    text_page page{result_, short_limits[0]};
    for (const shown_scope& shown : scopes_) page.scopes.push_back(&shown);
    usage_sections{page, std::min<std::size_t>(size, 128)}.put_all();
    if (!page.left_out.empty()) put_paragraph(page.out, "left out: ", {page.left_out});
    if (!page.out.empty()) json.text("usage", std::string_view{page.out}.substr(1));
  }

  BUSYTIME_COLD void use_names(const slowest_call& call) {
    for (const slice& part : call.slices) {
      if (part.name < used_names_.size()) used_names_[part.name] = true;
    }
  }

  BUSYTIME_COLD void put_names(json_writer& json) const {
    json.open("names", '[');
    for (std::size_t i = 0; i < used_names_.size(); ++i) {
      json.text(nullptr, used_names_[i] ? short_kernel_name(result_.names[i]) : "");
    }
    json.close(']');
  }

  const report& result_;
  vector<shown_scope> scopes_;
  std::optional<timeline_lanes> lanes_;
  vector<bool> used_names_;
  bool shortened_ = false;
};

}  // namespace output
BUSYTIME_END_DETAIL
