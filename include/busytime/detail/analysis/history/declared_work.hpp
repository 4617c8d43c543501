// What the program has passed to `add_work`.
#pragma once

#include "../../../version.hpp"

BUSYTIME_BEGIN_DETAIL

struct declared_work {
  double bytes = 0, flops = 0, items = 0;

  [[nodiscard]] bool any() const { return bytes > 0 || flops > 0 || items > 0; }
  void add(const declared_work& more) {
    bytes += more.bytes;
    flops += more.flops;
    items += more.items;
  }
};

BUSYTIME_END_DETAIL
