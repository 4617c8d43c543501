// The names behind the numbers: scope paths, kernels, streams and devices.
#pragma once

#include <cxxabi.h>
#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "../../../measurement.hpp"
#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../base/warnings.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

class catalog {
 public:
  /// A report row: one path of scope names. Parents come before their children.
  struct row {
    std::uint32_t parent, name, site;
  };

  struct stream {
    std::uint64_t key;  ///< 0 for a device's overflow row
    std::uint32_t device;
    bool legacy;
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
    for (const site_record& site : input.sites) {
      sites.push_back(site);
      site_rows.push_back(child(site_rows[site.parent], names_.add(site.name), size32(site_rows)));
    }
    for (const work_record& work : input.works) {
      if (labels_by_name_.get(work.name) == none) labels_by_name_.set(work.name, size32(works));
      labels.push_back(labels_by_name_.get(work.name));
      works.push_back(work);
    }
    for (const device_record& device : input.devices) {
      if (device.id >= devices.size()) devices.resize(device.id + 1);
      devices[device.id] = device;
    }
    for (const stream_name_record& named : input.stream_names) name_stream(named);
  }

  /// The row that has the name of `like`, under `parent`.
  std::uint32_t child_like(std::uint32_t parent, std::uint32_t like) {
    return child(parent, rows[like].name, rows[like].site);
  }

  std::uint32_t stream_index(std::uint64_t key, std::uint32_t device) {
    std::uint32_t index = streams_by_key_.get(key);
    if (index != none) return index;
    const bool full = streams.size() >= limit::streams;
    if (full) {
      key = pair_key(none, device);
      index = streams_by_key_.get(key);
      if (index != none) return index;
      warnings.limit_reached(limit::streams, "streams");
    }
    streams.push_back({full ? 0 : key, device, false});
    streams_by_key_.set(key, size32(streams) - 1);
    return size32(streams) - 1;
  }

  [[nodiscard]] const std::string& name_of(std::uint32_t index) const {
    return names_[rows[index].name];
  }

  [[nodiscard]] scope_path path_of(std::uint32_t index) const {
    scope_path path{name_of(index)};
    for (index = rows[index].parent; index != none && index != root; index = rows[index].parent) {
      path.push_back(name_of(index));
    }
    std::reverse(path.begin(), path.end());
    return path;
  }

  [[nodiscard]] stream_id id_of(std::uint32_t index) const {
    const stream& entry = streams[index];
    stream_id id{static_cast<int>(entry.device), low_half(entry.key), std::nullopt};
    const std::uint32_t named = names_by_stream_.get(entry.key);
    if (entry.key == 0) {
      id.name = overflow_name;
    } else if (named != none) {
      id.name = stream_names_[named];
    } else if (entry.legacy) {
      id.name = "default";
    }
    return id;
  }

  /// A kernel's demangled name, or a label for a copy or memset.
  [[nodiscard]] std::string label_of(std::uint32_t work) const {
    const std::string& name = texts[works[work].name];
    if (works[work].kind == work_kind::copy) return "[copy " + name + ']';
    if (works[work].kind == work_kind::memset) return "[memset]";
    // Without the prefix, a C kernel called "f" would be read as the type "float".
    if (name.compare(0, 2, "_Z") != 0) return name;
    char* plain = __cxxabiv1::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr);
    std::string label = plain != nullptr ? plain : name;
    std::free(plain);
    return label;
  }

  std::vector<std::string> texts;
  std::vector<site_record> sites = std::vector<site_record>(1);
  std::vector<std::uint32_t> site_rows{root};
  std::vector<row> rows;
  std::vector<work_record> works;
  std::vector<std::uint32_t> labels;  ///< for each work, the first one that has its name
  std::vector<device_record> devices;
  std::vector<stream> streams;
  warning_list warnings;

 private:
  std::uint32_t child(std::uint32_t parent, std::uint32_t name, std::uint32_t site) {
    const std::uint32_t known = children_.get(pair_key(parent, name));
    if (known != none) return known;
    if (rows.size() >= 2 * std::size_t{limit::paths}) {
      if (!std::exchange(full_, true)) warnings.limit_reached(limit::paths, "replayed scope paths");
      return overflow;
    }
    rows.push_back({parent, name, site});
    children_.set(pair_key(parent, name), size32(rows) - 1);
    return size32(rows) - 1;
  }

  void name_stream(const stream_name_record& named) {
    if (names_by_stream_.get(named.stream) == none) {
      if (stream_names_.size() >= 4 * std::size_t{limit::streams}) return;
      names_by_stream_.set(named.stream, size32(stream_names_));
      stream_names_.emplace_back();
    }
    stream_names_[names_by_stream_.get(named.stream)] = named.name;
  }

  text_index names_;
  std::vector<std::string> stream_names_;
  index_map children_, labels_by_name_, streams_by_key_, names_by_stream_;
  bool full_ = false;
};

BUSYTIME_END_DETAIL
