// Stand-ins for dlsym.
#pragma once

namespace sharing {

/// For Python and jaxlib, which look up a module's entry just after they have loaded it.
void* look_up_entry(void* library, const char* name) noexcept;
/// For XLA, which looks up each function of CUPTI at its first call.
void* look_up_for_xla(void* library, const char* name) noexcept;

// What they call.
void redirect_profilers() noexcept;
void* find_cupti_for_xla(void* library, const char* name) noexcept;

}  // namespace sharing
