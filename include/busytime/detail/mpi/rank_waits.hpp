// Takes the waiting for peers out of one rank's scopes.
#pragma once

#include <algorithm>
#include <optional>

#include "../abi/wire.hpp"
#include "../formats/values/step_rows.hpp"
#include "transfers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

class rank_waits {
 public:
  /// `hidden` is how much of the device's communication its computing hid.
  void add(const collective_row& row, std::optional<duration> transfer, duration hidden) {
    hidden_ = std::max(hidden_, hidden);
    calls_ += static_cast<double>(row.calls);
    transfer_ += transfer.value_or(row.sum);
    if (!transfer) return;
    const duration waited = row.sum - *transfer;
    total = total.value_or(duration{}) + waited;
    for (scope_path path = row.path; !path.empty(); path.pop_back()) {
      const std::uint32_t index = paths_.add(encode(path));
      if (index == scopes_.size()) scopes_.emplace_back();
      scopes_[index].collectives += row.sum;
      scopes_[index].waited += waited;
      if (path.size() == row.path.size()) scopes_[index].own += waited;
    }
  }

  /// Returns the row's `other_rank`. Waiting that the scope's own kernels hid stays busy time.
  std::optional<duration> take_from(scope_row& row) const {
    const waits found = waits_in(row);
    if (!(found.collectives > duration{}) || !row.busy || !row.sum) return std::nullopt;
    const duration hidden = std::max(std::min(*row.sum - *row.busy, hidden_), duration{});
    const duration most = std::max(std::min(found.collectives - hidden, *row.busy), duration{});
    const duration exposed = std::min(found.waited, most);
    if (row.estimated && exposed > duration{}) row.estimated->busy *= 1 - exposed / *row.busy;
    *row.busy -= exposed;
    *row.sum -= std::min(found.waited, *row.sum);
    if (row.self_busy) *row.self_busy -= std::min({found.own, exposed, *row.self_busy});
    return found.waited;
  }

  std::optional<duration> total;  ///< absent if no collective was matched

 private:
  struct waits {
    duration collectives{}, waited{};
    duration own{};  ///< the part of `waited` outside nested scopes
  };

  [[nodiscard]] waits waits_in(const scope_row& row) const {
    if (!total) return {};
    if (const std::uint32_t index = paths_.find(encode(row.path)); index != none)
      return scopes_[index];
    // Steps are no scopes, so their collectives are taken to have the average transfer.
    waits found;
    for (const kernel_row& kernel : row.kernels) {
      if (!output::is_step_view(row.path) || collective_in(kernel.name).empty()) continue;
      found.collectives += kernel.sum;
      found.waited += kernel.sum - transfer_ * (static_cast<double>(kernel.calls) / calls_);
    }
    found.waited = std::max(duration{}, found.waited);
    return found;
  }

  text_index paths_;
  vector<waits> scopes_;
  double calls_ = 0;
  duration transfer_{}, hidden_{};
};

}  // namespace ranks
BUSYTIME_END_DETAIL
