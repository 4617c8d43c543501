// How much of a time the sampled stacks give to each of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "../../base/containers/vector.hpp"

BUSYTIME_BEGIN_DETAIL

struct line_votes {
  struct vote {
    std::uint32_t stack;
    double weight;
  };

  /// Beyond the limit, the lightest makes way. Its weight stays in the total, for no stack.
  void add(std::uint32_t stack, double weight) {
    constexpr std::size_t most = 64;
    if (!(weight > 0)) return;
    total += weight;
    vote* lightest = votes.data();
    for (vote& each : votes) {
      if (each.stack == stack) {
        each.weight += weight;
        return;
      }
      if (each.weight < lightest->weight) lightest = &each;
    }
    (votes.size() < most ? votes.emplace_back() : *lightest) = {stack, weight};
  }

  void merge(const line_votes& more) {
    const double both = total + more.total;
    for (const vote& each : more.votes) add(each.stack, each.weight);
    total = both;
  }

  /// Leaves what has been added since this was equal to `earlier`.
  void subtract(const line_votes& earlier) {
    double left = 0;
    for (vote& each : votes) {
      for (const vote& old : earlier.votes) {
        if (old.stack == each.stack) each.weight -= old.weight;
      }
      if (each.weight > 0) left += each.weight;
    }
    votes.erase_if([](const vote& each) { return !(each.weight > 0); });
    total = std::max(total - earlier.total, left);
  }

  vector<vote> votes;
  double total = 0;
};

BUSYTIME_END_DETAIL
