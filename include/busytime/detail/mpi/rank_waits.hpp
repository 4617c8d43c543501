// Takes the waiting for peers out of one rank's scopes.
#pragma once

#include <algorithm>
#include <optional>

#include "../abi/wire.hpp"
#include "transfers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

class rank_waits {
 public:
  /// `hidden` is how much of the device's communication its computing hid.
  void add(const collective_row& row, duration waited, duration hidden) {
    hidden_ = std::max(hidden_, hidden);
    all_.add({row.sum, waited, {}});
    for (scope_path path = row.path; !path.empty(); path.pop_back()) {
      const std::uint32_t index = paths_.add(encode(path));
      if (index == scopes_.size()) scopes_.emplace_back();
      scopes_[index].add({row.sum, waited, path.size() == row.path.size() ? waited : duration{}});
    }
  }

  /// Absent if no collective was matched.
  [[nodiscard]] std::optional<duration> total() const {
    return paths_.size() > 0 ? std::optional{all_.waited} : std::nullopt;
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

 private:
  struct waits {
    duration collectives{}, waited{};
    duration own{};  ///< the part of `waited` outside nested scopes

    void add(const waits& more) {
      collectives += more.collectives;
      waited += more.waited;
      own += more.own;
    }
  };

  [[nodiscard]] waits waits_in(const scope_row& row) const {
    if (!(all_.collectives > duration{})) return {};
    if (const std::uint32_t index = paths_.find(encode(row.path)); index != none) {
      return scopes_[index];
    }
    return {};
  }

  text_index paths_;
  vector<waits> scopes_;
  waits all_;
  duration hidden_{};
};

}  // namespace ranks
BUSYTIME_END_DETAIL
