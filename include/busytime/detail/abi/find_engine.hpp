// Finds the process's one engine. Symbols can't do that: an executable without -rdynamic, a
// version script, LTO and RTLD_LOCAL each give a module its own copy of a "global". So each module
// that holds an engine carries an ELF note that points at it, and the first in load order serves.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "../base/write_guard.hpp"
#include "table.hpp"

/// Marks this module as holding an engine that the hidden C function `entry` returns.
#define BUSYTIME_PUBLISH_ENGINE(entry)            \
  __asm__(                                        \
      ".pushsection .note.busytime,\"a\",%note\n" \
      ".balign 4\n"                               \
      ".long 9, 4, 1\n"                           \
      ".asciz \"busytime\"\n"                     \
      ".balign 4\n"                               \
      ".long " #entry                             \
      " - .\n"                                    \
      ".popsection")

BUSYTIME_BEGIN_DETAIL

struct engine_module {
  const abi::table* (*entry)();
  char file[4096];  // copied, as the module may be unloaded before it is pinned
};

inline int look_for_engine(dl_phdr_info* module, abi::size /*size*/, void* result) {
  for (int i = 0; i < module->dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = module->dlpi_phdr[i];
    if (segment.p_type != PT_NOTE || segment.p_align > 4) continue;
    ElfW(Addr) at = module->dlpi_addr + segment.p_vaddr;
    const ElfW(Addr) end = at + segment.p_memsz;
    // NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers
    while (at + sizeof(ElfW(Nhdr)) <= end) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(at);
      const ElfW(Addr) body = at + sizeof *note + ((note->n_namesz + 3U) & ~3U);
      at = body + ((note->n_descsz + 3U) & ~3U);
      if (at > end || note->n_type != 1 || note->n_namesz != 9) continue;
      if (std::memcmp(note + 1, "busytime", 9) != 0) continue;
      auto* found = static_cast<engine_module*>(result);
      const auto distance = static_cast<ElfW(Addr)>(*reinterpret_cast<const int*>(body));
      found->entry = reinterpret_cast<decltype(found->entry)>(body + distance);
      std::snprintf(found->file, sizeof found->file, "%s", module->dlpi_name);
      return 1;
    }
    // NOLINTEND(performance-no-int-to-ptr)
  }
  return 0;
}

/// The engine's table, in a module that can no longer be unloaded; null if no module has one.
inline const abi::table* find_engine() noexcept {
  constexpr int attempts = 8;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    engine_module found{};
    if (dl_iterate_phdr(look_for_engine, &found) == 0) {
      // Under busytime-run, a program that includes only scope.hpp borrows the launcher's engine.
      const char* injected = secure_getenv("BUSYTIME_RUN_LIBRARY");
      if (injected == nullptr || dlopen(injected, RTLD_NOW) == nullptr) break;
    } else if (found.file[0] == '\0' ||
               dlopen(found.file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr) {
      return found.entry();
    }
  }
  if (std::getenv("BUSYTIME_REPORT") != nullptr) {
    write_stream(stderr, "busytime: no report: one file must include <busytime/busytime.hpp>\n");
  }
  return nullptr;
}

BUSYTIME_END_DETAIL
