// Finds a report's scopes and kernels among the rows and works of a model.
#pragma once

#include <string>

#include "../../../../report/report.hpp"
#include "../../names/catalog.hpp"

BUSYTIME_BEGIN_DETAIL

class model_names {
 public:
  BUSYTIME_COLD explicit model_names(const catalog& names)
      : known{names}, has_work_(names.works.size()) {
    vector<std::uint64_t> keys(names.rows.size());
    for (std::uint32_t i = 0; i < names.rows.size(); ++i) {
      if (names.rows[i].merged) continue;
      const std::uint32_t parent = names.rows[i].parent;
      keys[i] =
          key_of(parent != none && parent != catalog::root ? keys[parent] : 0, names.name_of(i));
      rows_.set(keys[i], i);
    }
  }

  /// Of each operation in the model.
  void add(std::uint32_t work) {
    if (std::exchange(has_work_[work], true) || known.works[work].kind != work_kind::kernel) return;
    const std::uint32_t label = known.labels[work];
    if (names_.find(label) == nullptr) names_[label] = key_of(0, known.label_of(label));
    works_[names_[label]].push_back(work);
  }

  /// `none` for a path that no scope has.
  [[nodiscard]] BUSYTIME_COLD std::uint32_t row_of(const scope_path& path) const {
    std::uint64_t key = 0;
    for (const std::string& name : path) key = key_of(key, name);
    return rows_.get(key);
  }

  /// For each row, whether it is that of `path` or lies inside it.
  [[nodiscard]] BUSYTIME_COLD vector<bool> rows_within(const scope_path& path) const {
    vector<bool> inside(known.rows.size());
    const std::uint32_t outer = row_of(path);
    if (outer != none) inside[outer] = true;
    if (outer == none || outer == catalog::root) return inside;
    for (std::uint32_t i = outer + 1; i < inside.size(); ++i)
      inside[i] = !known.rows[i].merged && inside[known.rows[i].parent];
    return inside;
  }

  /// The kernel's works that the model has, or only that of one launch configuration.
  [[nodiscard]] BUSYTIME_COLD vector<std::uint32_t> works_of(
      const kernel_row& kernel, const launch_row* only = nullptr) const {
    vector<std::uint32_t> found;
    const vector<std::uint32_t>* named = works_.find(key_of(0, kernel.name));
    if (named == nullptr) return found;
    for (const std::uint32_t index : *named) {
      const work_record& work = known.works[index];
      bool fits = only == nullptr && work.block[0] == 0;
      for (const launch_row& launch : kernel.launches) {
        fits |= (only == nullptr || only == &launch) && launch.registers == work.registers &&
                launch.static_shared == work.static_shared && launch.grid == work.grid &&
                launch.block == work.block;
      }
      if (fits) found.push_back(index);
    }
    return found;
  }

  /// Adds `works` to the selection `of_change`.
  BUSYTIME_COLD void select(const vector<std::uint32_t>& works, vector<bool>& of_change) const {
    of_change.resize(known.works.size());
    for (const std::uint32_t work : works) of_change[work] = true;
  }

  const catalog& known;

 private:
  static std::uint64_t key_of(std::uint64_t outer, const std::string& name) {
    std::uint64_t key = outer + 1;
    for (const char byte : name)
      key = (key ^ key >> 31U ^ static_cast<unsigned char>(byte)) * golden_ratio;
    return key;
  }

  index_map rows_;                              ///< by the keys of their paths
  sparse_totals<std::uint64_t> names_;          ///< the key of each label's name
  sparse_totals<vector<std::uint32_t>> works_;  ///< by those keys
  vector<bool> has_work_;
};

BUSYTIME_END_DETAIL
