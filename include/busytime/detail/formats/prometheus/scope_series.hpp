// The series of the scopes, of which a file can hold far fewer than a report has rows.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../base/numbered_families.hpp"
#include "metrics.hpp"
#include "syntax.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

struct histogram_series {
  std::uint64_t calls_by_bound[exported_bounds + 1]{};
  metric_value sum;

  void add(const histogram& more, std::size_t first_bound) {
    for (std::size_t i = 0; i < more.counts.size(); ++i) {
      calls_by_bound[std::min(i - std::min(i, first_bound), exported_bounds)] += more.counts[i];
    }
    sum.add(more.sum);
  }

  void add(const histogram_series& more) {
    for (std::size_t i = 0; i <= exported_bounds; ++i) calls_by_bound[i] += more.calls_by_bound[i];
    sum.add(more.sum);
  }
};

struct scope_series {
  scope_path path;
  metric_value figures[scope_metrics.size()];
  metric_value waits[cause_count];
  histogram_series histograms[histogram_count];
  vector<std::pair<int, metric_value>> busy_by_gpu;
  scope_series* next = nullptr;  ///< the one whose row followed its own last time
};

/// A series is only added to. It ends when its family merges, and the family's takes its values.
class scope_series_set {
 public:
  /// A row comes after its parent.
  void add(const scope_row& row, bool traced) {
    scope_series part = series_of(row, traced);
    if (scope_series* known = find(row.path)) return add_to(*known, part);
    part.path = row.path;
    if (is_due_to_merge(part.path)) merge_families();
    if (by_label.size() >= metric_limit::scopes && is_inside_overflow(part.path)) {
      // Its parent's figures include its own, all but this one.
      constexpr std::size_t self_busy = scope_metrics.index_of("self_busy_ns");
      const metric_value kept = part.figures[self_busy];
      part = {row.path, {}, {}, {}, {}};
      part.figures[self_busy] = kept;
    }
    add(part);
  }

  /// By their label as it is written, so that paths which come out alike share their series.
  sorted_map<std::string, scope_series> by_label;

 private:
  static scope_series series_of(const scope_row& row, bool traced) {
    scope_series made;
    update_metrics(scope_metrics, &row, made.figures);
    constexpr std::size_t operations = scope_metrics.index_of("operations");
    constexpr std::size_t whole_replays = scope_metrics.index_of("whole_replays");
    // Without CUPTI, operations are not 0 but unknown.
    if (!traced) made.figures[operations] = {};
    if (row.whole_replays == 0) made.figures[whole_replays] = {};
    if (!row.estimated && row.untraced_calls == 0) {
      constexpr std::size_t untraced_calls = scope_metrics.index_of("untraced_calls");
      constexpr std::size_t untraced_host = scope_metrics.index_of("untraced_host_ns");
      made.figures[untraced_calls] = made.figures[untraced_host] = {};
    }
    for (const std::optional<causes>* waits : {&row.gap_causes, &row.delay_causes}) {
      if (!*waits) continue;
      const std::array<duration, cause_count> parts = parts_of(**waits);
      for (std::size_t i = 0; i < cause_count; ++i) made.waits[i].add(parts[i]);
    }
    for (std::size_t i = 0; i < histogram_count; ++i) {
      const std::optional<histogram>& calls = row.*histogram_metrics[i].of_row;
      if (calls) made.histograms[i].add(*calls, histogram_metrics[i].first_bound);
    }
    for (const device_figures& device : row.devices) {
      if (!device.busy) continue;
      made.busy_by_gpu.emplace_back(device.id, metric_value{}).second.add(*device.busy);
    }
    return made;
  }

  [[nodiscard]] std::string merged(const std::string& name) const {
    if (families_.size() == 0) return name;
    const std::string pattern = name_pattern(name);
    return families_.find(pattern) != none ? pattern : name;
  }

  [[nodiscard]] std::string label_of(const scope_path& path) const {
    std::string text;
    const char* separator = "";
    for (const std::string& name : path) put(text, {std::exchange(separator, "/"), merged(name)});
    return label("scope", text);
  }

  /// Rows mostly come in the order of the last report, which saves making and seeking their labels.
  scope_series* find(const scope_path& path) {
    scope_series* found = latest_ != nullptr ? latest_->next : nullptr;
    if (found == nullptr || found->path != path) found = by_label.find(label_of(path));
    if (latest_ != nullptr) latest_->next = found;
    return latest_ = found;
  }

  [[nodiscard]] bool is_new(const scope_path& path) const {
    return by_label.find(label_of(path)) == nullptr;
  }

  [[nodiscard]] bool is_inside_overflow(const scope_path& path) const {
    return path.size() > 1 && is_new(path) && is_new({path.begin(), path.end() - 1});
  }

  /// A name such as "step #" tells that the engine has merged rows, maybe some that have series.
  bool is_due_to_merge(const scope_path& path) {
    const bool is_family = !path.empty() && path.back().find('#') != std::string::npos;
    if (by_label.size() < metric_limit::scopes && !is_family) return false;
    return std::exchange(has_grown_, false);
  }

  BUSYTIME_COLD void merge_families() {
    struct site {
      std::string name;
      std::uint32_t parent;
    };
    vector<site> sites(1);
    sorted_map<scope_path, std::uint32_t> ids;
    for (const auto& [labels, scope] : by_label) ids[scope.path];
    for (auto& [path, id] : ids) {
      if (path.empty()) continue;
      scope_path outer = path;
      outer.pop_back();
      const std::uint32_t* parent = ids.find(outer);
      id = size32(sites);
      sites.push_back({path.back(), parent != nullptr ? *parent : 0});
    }
    const numbered_families::choice chosen = numbered_families{}.merge_more(
        size32(sites) - 1, [&sites](std::uint32_t id) -> const site& { return sites[id]; });
    if (chosen.patterns.empty()) return;
    for (const std::string& pattern : chosen.patterns) families_.add(pattern);
    pairs_ = 0;
    latest_ = nullptr;
    for (const auto& [labels, scope] : std::exchange(by_label, {})) add(scope);
  }

  scope_series& overflow() { return named({overflow_name}); }

  scope_series& named(const scope_path& path) {
    const std::size_t before = by_label.size();
    scope_series& found = by_label[label_of(path)];
    const bool is_added = by_label.size() > before;
    for (std::size_t i = 0; is_added && i < path.size(); ++i) found.path.push_back(merged(path[i]));
    has_grown_ |= is_added;
    return found;
  }

  void add(const scope_series& part) {
    const bool has_room =
        by_label.size() < metric_limit::scopes || part.path == scope_path{"(unscoped)"};
    add_to(has_room || !is_new(part.path) ? named(part.path) : overflow(), part);
  }

  void add_to(scope_series& scope, const scope_series& part) {
    for (std::size_t i = 0; i < scope_metrics.size(); ++i) {
      scope.figures[i].update(scope_metrics[i]->rule, *part.figures[i]);
    }
    for (std::size_t i = 0; i < cause_count; ++i) scope.waits[i].add(part.waits[i]);
    for (std::size_t i = 0; i < histogram_count; ++i) scope.histograms[i].add(part.histograms[i]);
    for (const auto& [gpu, busy] : part.busy_by_gpu) add_on_gpu(scope, gpu, busy);
  }

  void add_on_gpu(scope_series& scope, int gpu, metric_value busy) {
    for (auto& [id, value] : scope.busy_by_gpu) {
      if (id == gpu) return value.add(busy);
    }
    if (scope.busy_by_gpu.size() == metric_limit::gpus) return;
    if (pairs_ >= metric_limit::scope_gpu_pairs && &scope != &overflow()) {
      return add_on_gpu(overflow(), gpu, busy);
    }
    ++pairs_;
    scope.busy_by_gpu.emplace_back(gpu, busy);
  }

  text_index families_;
  scope_series* latest_ = nullptr;
  std::size_t pairs_ = 0;
  bool has_grown_ = false;  ///< since the last attempt to merge
};

}  // namespace output
BUSYTIME_END_DETAIL
