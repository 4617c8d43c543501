// A build of PyTorch that uses CUPTI in a way that a guest can't.
#pragma once

#include <busytime/detail/abi/table.hpp>
#include <busytime/detail/os/redirected_calls.hpp>

namespace sharing {

/// busytime steps aside when the module first needs CUPTI, and comes back when it unsubscribes. Its
/// calls reach the real functions, which are found through `handle`.
void make_way_for(const busytime::detail::loaded_module& module, void* handle,
                  const busytime::abi::table& engine);

}  // namespace sharing
