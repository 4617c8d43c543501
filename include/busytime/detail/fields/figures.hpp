// The numbers of a record as one flat table, for the formats that have no nesting.
#pragma once

#include <cstddef>
#include <string_view>

#include "report.hpp"

BUSYTIME_BEGIN_DETAIL
namespace fields {

/// A number, a flag or a word of a row, or of one of the row's groups.
struct figure {
  const field* leaf = nullptr;
  const field* top = nullptr;    ///< the member of the row: its group, or else `leaf`
  const type* holder = nullptr;  ///< of `leaf`
  std::size_t base = 0;          ///< the offset in the row of the base that has `top`
  bool is_grouped = false;

  constexpr const field* operator->() const { return leaf; }

  /// The record that has `leaf`; null if that is an absent group.
  [[nodiscard]] const void* holder_in(const void* row) const {
    return is_grouped ? read(*top, offset_by(row, base)).at : offset_by(row, base);
  }

  [[nodiscard]] value in(const void* row) const { return read(*leaf, holder_in(row)); }
};

/// In the order of the lists.
class figure_table {
 public:
  constexpr figure_table(const type& row, bool only_metrics) { add(row, 0, only_metrics); }

  [[nodiscard]] constexpr const figure* begin() const { return figures_; }
  [[nodiscard]] constexpr const figure* end() const { return figures_ + size_; }
  [[nodiscard]] constexpr std::size_t size() const { return size_; }
  constexpr const figure& operator[](std::size_t index) const { return figures_[index]; }

  /// Of the first figure with that key. There must be one.
  [[nodiscard]] constexpr std::size_t index_of(std::string_view key) const {
    std::size_t index = 0;
    while (key != figures_[index]->key) ++index;
    return index;
  }

 private:
  constexpr void add(const type& record, std::size_t base, bool only_metrics) {
    for (const field& top : record) {
      if (top.prefix != nullptr) {
        const type& group = held_type(top);
        for (const field& leaf : group) add({&leaf, &top, &group, base, true}, only_metrics);
      } else if (top.key == nullptr && top.of->what == kind::record) {
        add(*top.of, base + top.offset, only_metrics);
      } else {
        add({&top, &top, &record, base, false}, only_metrics);
      }
    }
  }

  constexpr void add(const figure& next, bool only_metrics) {
    if (!next->is_figure || held_type(*next.leaf).what > kind::time) return;
    if (!only_metrics || next->metric_name != nullptr) figures_[size_++] = next;
  }

  figure figures_[128]{};  // one too many does not compile
  std::size_t size_ = 0;
};

inline constexpr figure_table scope_figures{type_of<scope_row>(), false};

/// The state of the sampler behind a part; null for the parts that need none.
inline const source_state* sampler_of(const report& result, part of) {
  for (const field& each : type_of<usage_sources>()) {
    if (each.part == of) return &as<source_state>(read(each, &result.sources).at);
  }
  return nullptr;
}

/// The parts that were asked for. Formats leave out the others.
class part_set {
 public:
  part_set() = default;

  explicit part_set(const report& result) {
    for (const field& each : type_of<usage_sources>()) {
      if (sampler_of(result, each.part)->asked) add(each.part).add(part::samplers);
    }
    for (const scope_row& row : result.scopes) {
      if (row.work) add(part::work);
      if (row.estimated || row.untraced_calls > 0) add(part::estimated);
    }
    if (result.scale) add(part::estimated);
    if (whole_replays(result) > 0) add(part::whole_graphs);
  }

  /// One call does not know what was asked for, so it shows every sampler's figures.
  explicit part_set(const measurement& call) {
    for (const field& each : type_of<usage_sources>()) add(each.part).add(part::samplers);
    if (call.work) add(part::work);
  }

  [[nodiscard]] bool has(part one) const { return (bits_ >> static_cast<unsigned>(one) & 1U) != 0; }

 private:
  part_set& add(part one) {
    bits_ |= 1U << static_cast<unsigned>(one);
    return *this;
  }

  unsigned bits_ = 1;  // `part::none`
};

}  // namespace fields
BUSYTIME_END_DETAIL
