// Python switches a thread between tasks and tells nobody, so the engine asks when it must know.
#pragma once

#include <atomic>

#include "../../abi/table.hpp"

BUSYTIME_BEGIN_DETAIL

inline std::atomic<abi::context_hook> context_hook{nullptr};

/// See `abi::context_hook`.
inline bool follow_context(int caller = 0) {
  const abi::context_hook hook = context_hook.load(std::memory_order_acquire);
  return hook == nullptr || hook(caller);
}

BUSYTIME_END_DETAIL
