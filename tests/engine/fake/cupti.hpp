// What the two interfaces of the fake CUPTI share.
#pragma once

#include <atomic>

#include "state.hpp"

// Each copy of the library has its own.
#pragma GCC visibility push(hidden)
namespace fake {

/// Whether the subscription lets others in. The V1 functions of records are then refused.
inline std::atomic<bool> is_shared{false};
inline thread_local bool is_in_v2_call = false;

/// The calls that this copy of the library has had.
inline std::atomic<int> cupti_calls{0};

}  // namespace fake
#pragma GCC visibility pop
