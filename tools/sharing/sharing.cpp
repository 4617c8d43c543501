// Finds the profilers among the loaded modules, and redirects their calls.
#include "sharing.hpp"

#include <busytime/detail/abi/link.hpp>
#include <busytime/detail/base/mutex.hpp>
#include <busytime/detail/base/strings.hpp>
#include <busytime/detail/os/library.hpp>
#include <busytime/detail/os/process.hpp>
#include <busytime/detail/os/redirected_calls.hpp>
#include <climits>

#include "lookups.hpp"
#include "stand_ins.hpp"
#include "stranger.hpp"

namespace sharing {
namespace {

namespace detail = busytime::detail;
using detail::loaded_module;

const busytime::abi::table* engine = nullptr;
std::atomic<bool> has_guest{false}, has_stranger{false};

template <void* (*Replacement)(void*, const char*) noexcept>
void* if_dlsym(std::string_view name) {
  return name == "dlsym" ? reinterpret_cast<void*>(Replacement) : nullptr;
}

/// Whether all that it does with records goes through table entries that have stand-ins.
bool can_be_served(const loaded_module& module) {
  const auto is_v2 = [](std::string_view name) {
    return detail::starts_with(name, "cupti") && detail::contains(name, "_v2");
  };
  return module.imports(is_call<call::register_buffers>) && module.imports(is_call<call::enable>) &&
         module.imports(is_call<call::disable>) && module.imports(is_call<call::flush>) &&
         module.imports(is_call<call::next_record>) && !module.imports(is_v2);
}

void redirect_kineto(const loaded_module& module, void* handle) {
  if (!module.needs("libcupti")) return;
  if (!can_be_served(module)) {
    has_stranger = true;
    return make_way_for(module, handle, *engine);
  }
  guest_of<profiler::kineto> = new guest{*engine, "torch.profiler"};
  guest_of<profiler::kineto>->bind(handle);
  module.redirect_calls(stand_in_for<profiler::kineto>);
  has_guest = true;
}

void redirect_xla(const loaded_module& module, void* /*handle*/) {
  guest_of<profiler::xla> = new guest{*engine, "JAX's profiler"};
  module.redirect_calls(if_dlsym<look_up_for_xla>);
  has_guest = true;
}

void redirect_jaxlib(const loaded_module& module, void* /*handle*/) {
  module.redirect_calls(if_dlsym<look_up_entry>);
}

struct known_module {
  std::string_view file;
  void (*redirect)(const loaded_module&, void* handle);
  std::atomic<bool> is_taken{false};
};

std::array<known_module, 4> known_modules{{{"libtorch_cpu.so", redirect_kineto},
                                           {"xla_cuda_plugin.so", redirect_xla},
                                           {"libjax_common.so", redirect_jaxlib},
                                           {"xla_extension.so", redirect_jaxlib}}};

struct find {
  known_module* known = nullptr;
  dl_phdr_info info{};
  std::array<char, PATH_MAX> path{};
};

/// Stops at the first known module that nobody has taken yet.
int find_module(dl_phdr_info* info, std::size_t /*size*/, void* result) {
  const std::string_view path = info->dlpi_name, file = path.substr(path.rfind('/') + 1);
  for (known_module& each : known_modules) {
    if (each.file != file) continue;
    if (!detail::is_first(each.is_taken)) return 0;
    find& found = *static_cast<find*>(result);
    found = {&each, *info};
    path.copy(found.path.data(), found.path.size() - 1);
    return 1;
  }
  // Triton's profiler and NVIDIA's Python binding load CUPTI as they run.
  if (file == "libproton.so" || detail::starts_with(file, "cupti.") ||
      loaded_module{*info}.needs("libcupti")) {
    has_stranger = true;
  }
  return 0;
}

}  // namespace

void redirect_profilers() noexcept try {
  const detail::errno_guard keep;
  for (find found; dl_iterate_phdr(find_module, &found) != 0;) {
    // This waits for a thread that is still relocating the module, and keeps it loaded.
    void* const handle = dlopen(found.path.data(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle != nullptr) found.known->redirect(loaded_module{found.info}, handle);
  }
  engine->guests->set_all_known(has_guest && !has_stranger);
} catch (const std::bad_alloc&) {
  has_stranger = true;
}

void* find_cupti_for_xla(void* library, const char* name) noexcept try {
  guest_of<profiler::xla>->bind(library);
  if (void* found = stand_in_for<profiler::xla>(name)) return found;
  void* const in_use = engine->guests->library();
  return dlsym(in_use != nullptr ? in_use : library, name);
} catch (const std::bad_alloc&) {
  return nullptr;
}

void serve_profilers() noexcept {
  const busytime::abi::table* found = detail::any_engine();
  if (found == nullptr || !found->guests->expect()) return;
  engine = found;
  if (detail::library::is_global("Py_IsInitialized")) {
    detail::redirect_calls(if_dlsym<look_up_entry>);
  }
  redirect_profilers();
}

}  // namespace sharing
