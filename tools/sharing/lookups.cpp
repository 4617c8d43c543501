// dlsym takes the meaning of RTLD_DEFAULT and RTLD_NEXT from its return address. So it must be
// jumped to and not called, for which this file is always optimised.
#include "lookups.hpp"

#include <dlfcn.h>

#include <cstring>

namespace sharing {

void* look_up_entry(void* library, const char* name) noexcept {
  if (std::strncmp(name, "Py", 2) == 0 || std::strcmp(name, "GetPjrtApi") == 0) {
    redirect_profilers();
  }
  return dlsym(library, name);
}

void* look_up_for_xla(void* library, const char* name) noexcept {
  if (library != RTLD_DEFAULT && library != RTLD_NEXT && std::strncmp(name, "cupti", 5) == 0) {
    return find_cupti_for_xla(library, name);
  }
  return dlsym(library, name);
}

}  // namespace sharing
