// Finds the process's one engine. Symbols can't do that: an executable without -rdynamic, a
// version script, LTO and RTLD_LOCAL each give a module its own copy of a "global". So each module
// that holds an engine carries an ELF note that points at it, and the first in load order serves.
// The note's type is the release. A module of another release does without an engine, as a second
// one would compete for CUPTI's one subscription and for the report's files.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "../base/write_guard.hpp"
#include "table.hpp"

#define BUSYTIME_NOTE_TYPE (1000 * (BUSYTIME_VERSION_MAJOR + 1) + BUSYTIME_VERSION_MINOR)

/// Assembly for a note that points at the hidden C function `entry`.
#define BUSYTIME_NOTE(type, entry)                                                     \
  ".pushsection .note.busytime,\"a\",%note\n"                                          \
  ".balign 4\n"                                                                        \
  ".long 9, 4, " BUSYTIME_TEXT(type) "\n.asciz \"busytime\"\n.balign 4\n.long " #entry \
                                     " - .\n.popsection\n"

/// Marks this module as holding an engine, whose table `entry` returns.
#define BUSYTIME_PUBLISH_ENGINE(entry) __asm__(BUSYTIME_NOTE(BUSYTIME_NOTE_TYPE, entry))

BUSYTIME_BEGIN_DETAIL

/// It names a library with an engine, for a program that has none. All releases know it.
inline constexpr const char* spare_engine_variable = "BUSYTIME_RUN_LIBRARY";

inline constexpr const char* no_engine =
    "no engine: one file must include <busytime/busytime.hpp>, and all must be of one release";

/// This module has said why it has no engine.
inline bool has_complained = false;

inline void complain_of_no_engine() noexcept {
  if (__atomic_exchange_n(&has_complained, true, __ATOMIC_RELAXED)) return;
  write_stream(stderr, "busytime: no report: one file must include <busytime/busytime.hpp>\n");
}

/// `address` lies in the module that is turned away. The releases are types of notes.
[[gnu::cold]] inline void complain_of_releases(const void* address, unsigned of_module,
                                               unsigned of_engine) noexcept {
  struct release {
    explicit release(unsigned type) {
      if (type >= 1000) std::snprintf(name, sizeof name, "%u.%u", type / 1000 - 1, type % 1000);
    }
    char name[16] = "0.1 or 0.2";
  };
  const int saved = errno;
  Dl_info module{};
  char line[1280];
  std::snprintf(line, sizeof line,
                "busytime: %.1024s is not timed: it was built with busytime %s, and the process's "
                "engine with %s; rebuild them with the same release\n",
                dladdr(address, &module) != 0 ? module.dli_fname : "a module",
                release{of_module}.name, release{of_engine}.name);
  write_stream(stderr, line);
  errno = saved;
}

struct engine_module {
  unsigned release;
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
      if (at > end || note->n_namesz != 9 || std::memcmp(note + 1, "busytime", 9) != 0) continue;
      auto* found = static_cast<engine_module*>(result);
      const auto distance = static_cast<ElfW(Addr)>(*reinterpret_cast<const int*>(body));
      found->release = note->n_type;
      found->entry = reinterpret_cast<decltype(found->entry)>(body + distance);
      std::snprintf(found->file, sizeof found->file, "%s", module->dlpi_name);
      return 1;
    }
    // NOLINTEND(performance-no-int-to-ptr)
  }
  return 0;
}

/// The engine's table, in a module that can no longer be unloaded. Null if no module has one, or if
/// the first is of another release.
inline const abi::table* find_engine() noexcept {
  constexpr int attempts = 8;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    engine_module found{};
    if (dl_iterate_phdr(look_for_engine, &found) == 0) {
      const char* spare = secure_getenv(spare_engine_variable);
      if (spare == nullptr || dlopen(spare, RTLD_NOW) == nullptr) break;
    } else if (found.release != BUSYTIME_NOTE_TYPE) {
      if (__atomic_exchange_n(&has_complained, true, __ATOMIC_RELAXED)) return nullptr;
      complain_of_releases(&has_complained, BUSYTIME_NOTE_TYPE, found.release);
      return nullptr;
    } else if (found.file[0] == '\0' ||
               dlopen(found.file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr) {
      return found.entry();
    }
  }
  if (std::getenv("BUSYTIME_REPORT") != nullptr) complain_of_no_engine();
  return nullptr;
}

BUSYTIME_END_DETAIL
