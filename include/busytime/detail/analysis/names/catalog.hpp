// The names behind the numbers: scope paths, kernels, streams and devices.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "../../../measurement.hpp"
#include "../../base/containers.hpp"
#include "../../base/demangle.hpp"
#include "../../base/framework_domains.hpp"
#include "../../base/limits.hpp"
#include "../../base/numbered_names.hpp"
#include "../../base/warnings.hpp"
#include "../../records/records.hpp"
#include "sparse_totals.hpp"
#include "stream_table.hpp"

BUSYTIME_BEGIN_DETAIL

class catalog {
 public:
  /// A report row: one path of scope names. Parents come before their children.
  struct row {
    std::uint32_t parent, name, site;
    /// It has merged into `parent`. Operations in flight may still refer to it, and so count there.
    bool merged = false;
  };

  /// The row above the outermost scopes, which also stands for "(unscoped)".
  static constexpr std::uint32_t root = 0;
  static constexpr std::uint32_t overflow = 1;

  catalog() {
    rows.push_back({none, names_.add("(unscoped)"), root_site});
    child(root, names_.add(overflow_name), root_site);
  }

  void define(const batch& input) {
    for (const std::string& text : input.texts) texts.push_back(text);
    if (!input.merged_names.empty()) merge(input.merged_names);
    for (const site_record& site : input.sites) {
      sites.push_back(site);
      site_rows.push_back(child(site_rows[site.parent], row_name(site.name), size32(site_rows)));
    }
    for (const work_record& work : input.works) {
      if (labels_by_name_.get(work.name) == none) labels_by_name_.set(work.name, size32(works));
      labels.push_back(labels_by_name_.get(work.name));
      works.push_back(work);
    }
    for (const line_record& at : input.lines) lines[at.stack] = at;
    for (const device_record& device : input.devices) {
      if (device.id >= devices.size()) devices.resize(device.id + 1);
      devices[device.id] = device;
    }
  }

  /// The row for a replayed scope: it has the name of `like`, under `parent`. Only these rows are
  /// limited here; capture limits the others.
  std::uint32_t child_like(std::uint32_t parent, std::uint32_t like) {
    like = current_row(like);
    const std::uint32_t known = children_.get(pair_key(parent, rows[like].name));
    if (known != none) return known;
    if (replayed_rows_since_reset_ >= limit::paths || replayed_rows_ >= most_replayed_rows) {
      if (!std::exchange(warned_, true)) {
        warnings.limit_reached(replayed_rows_ < most_replayed_rows ? limit::paths : replayed_rows_,
                               "replayed scope paths");
      }
      return overflow;
    }
    ++replayed_rows_;
    ++replayed_rows_since_reset_;
    return child(parent, rows[like].name, rows[like].site);
  }

  void reset(nanoseconds time) {
    warnings.reset();
    streams.reset(time);
    replayed_rows_since_reset_ = 0;
    warned_ = false;
  }

  /// The row itself, or the one that it has merged into.
  [[nodiscard]] std::uint32_t current_row(std::uint32_t index) const {
    while (rows[index].merged) index = rows[index].parent;
    return index;
  }

  [[nodiscard]] const std::string& name_of(std::uint32_t index) const {
    return names_[rows[index].name];
  }

  [[nodiscard]] bool is_of_xla(std::uint32_t index) const {
    return sites[rows[index].site].domain == xla_domain;
  }

  [[nodiscard]] scope_path path_of(std::uint32_t index) const {
    index = current_row(index);
    scope_path path{name_of(index)};
    for (index = rows[index].parent; index != none && index != root; index = rows[index].parent) {
      path.push_back(name_of(index));
    }
    std::reverse(path.begin(), path.end());
    return path;
  }

  /// Memsets and copies within a device run on the SMs.
  [[nodiscard]] bool needs_multiprocessors(const work_record& work) const {
    return work.kind != work_kind::copy || texts[work.name] == "DtoD";
  }

  /// The millionths of its device's SMs that the work's context has.
  [[nodiscard]] std::uint32_t context_share(const work_record& work) const {
    if (work.multiprocessors == 0 || work.device >= devices.size()) return full_device;
    const std::uint32_t all = std::max(devices[work.device].multiprocessors, work.multiprocessors);
    return static_cast<std::uint32_t>(full_device * work.multiprocessors / all);
  }

  /// A kernel's demangled name, or a label for a copy or memset.
  [[nodiscard]] std::string label_of(std::uint32_t work) const {
    const std::string& name = texts[works[work].name];
    if (works[work].kind == work_kind::copy) return "[copy " + name + ']';
    if (works[work].kind == work_kind::memset) return "[memset]";
    return demangle(name);
  }

  std::vector<std::string> texts;
  vector<site_record> sites = vector<site_record>(1);
  vector<std::uint32_t> site_rows{root};
  vector<row> rows;
  vector<work_record> works;
  vector<std::uint32_t> labels;  ///< for each work, the first one that has its name
  vector<device_record> devices;
  sparse_totals<line_record> lines;  ///< by stack
  bool has_new_merges = false;       ///< rows have merged, and their totals have not yet
  warning_list warnings;
  stream_table streams{warnings};

 private:
  std::uint32_t row_name(const std::string& name) {
    if (patterns_.size() == 0 || !is_numbered(name)) return names_.add(name);
    const std::string pattern = name_pattern(name);
    return names_.add(patterns_.find(pattern) != none ? pattern : name);
  }

  [[gnu::cold]] void merge(const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns) patterns_.add(pattern);
    for (std::uint32_t index = overflow + 1, count = size32(rows); index < count; ++index) {
      const row old = rows[index];
      if (old.merged) continue;
      const std::uint32_t name = row_name(std::string{names_[old.name]});
      const std::uint32_t target = child(current_row(old.parent), name, old.site);
      if (target != index) rows[index] = {target, old.name, old.site, true};
    }
    for (std::uint32_t& index : site_rows) index = current_row(index);
    replayed_rows_since_reset_ = 0;
    has_new_merges = true;
  }

  std::uint32_t child(std::uint32_t parent, std::uint32_t name, std::uint32_t site) {
    const std::uint32_t known = children_.get(pair_key(parent, name));
    if (known != none) return known;
    rows.push_back({parent, name, site});
    children_.set(pair_key(parent, name), size32(rows) - 1);
    return size32(rows) - 1;
  }

  /// Rows are never freed, so there is a ceiling besides the limit per reset.
  static constexpr std::uint32_t most_replayed_rows = 4 * limit::paths;

  text_index names_, patterns_;
  index_map children_, labels_by_name_;
  std::uint32_t replayed_rows_ = 0, replayed_rows_since_reset_ = 0;
  bool warned_ = false;
};

/// Demangles each name once per report.
class label_cache {
 public:
  explicit label_cache(const catalog& names) : names_{names} {}

  std::string of(std::uint32_t work) {
    std::string& label = labels_[work];
    if (label.empty()) label = names_.label_of(work);
    return label;
  }

 private:
  const catalog& names_;
  sparse_totals<std::string> labels_;
};

BUSYTIME_END_DETAIL
