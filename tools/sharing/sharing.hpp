// Lets torch.profiler and JAX's profiler work beside busytime. CUPTI serves one client, so their
// calls of it are redirected, and answered from busytime's subscription.
#pragma once

namespace sharing {

/// For the profilers that are loaded, and those that Python loads later. Of the copies of this code
/// in a process, only the first that is called does anything.
void serve_profilers() noexcept;

}  // namespace sharing
