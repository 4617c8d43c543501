// The scopes that are open on one thread.
#pragma once

#include <array>
#include <atomic>

#include "../../abi/table.hpp"
#include "../../base/containers/vector.hpp"
#include "../../base/limits.hpp"
#include "../scopes/sites.hpp"

BUSYTIME_BEGIN_DETAIL

struct scope_stack {
  /// An open scope or adoption. Any thread may close it, by setting `id` to 0.
  struct frame {
    std::atomic<std::uint64_t> id{0};
    std::atomic<std::uint64_t> call{0};  ///< `id`, or the adopted call
    std::atomic<const site*> at{nullptr};
    bool has_range = false;
    bool opens_window = false;
    bool started_range = false;        ///< the adoption of a start/end range by its starting thread
    std::atomic<bool> movable{false};  ///< it is on the stack only while its context runs
  };

  struct pushed_scope {
    abi::handle handle;
    const void* domain;
  };

  /// For the thread's end. Returns how many of the open scopes had opened the window.
  std::uint32_t clear() {
    std::uint32_t openers = 0;
    for (; depth > 0; --depth) {
      frame& left = frames[depth - 1];
      if (left.id.exchange(0) != 0 && left.opens_window) ++openers;
    }
    pushed.clear();
    pushed_beyond = stray_ranges = 0;
    follows = any_thread;
    return openers;
  }

  std::uint64_t last_call;  ///< the id of the latest call or adoption
  std::uint32_t depth = 0;
  std::atomic<std::uint32_t> stray_ranges{0};  ///< NVTX ranges of scopes that others closed
  std::array<frame, 2 * std::size_t{limit::depth}> frames{};
  vector<pushed_scope> pushed{};
  std::uint64_t pushed_beyond = 0;     ///< pushes that were too deep to keep
  std::uint16_t follows = any_thread;  ///< an autograd thread's caller, as last noted
};

BUSYTIME_END_DETAIL
