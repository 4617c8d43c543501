// Points a module's table entries for another library's function at one of ours. LD_PRELOAD
// would do the same, but a header can't ask for it, and AddressSanitizer refuses to start under it.
#pragma once

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// Gives null for a function that is left alone.
using replacement_finder = void* (*)(std::string_view name);

inline bool fills_table_entry([[maybe_unused]] const Elf64_Rela& relocation) {
#if defined(__x86_64__)
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
#elif defined(__aarch64__)
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
#else
  return false;
#endif
}

// NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers
class loaded_module {
 public:
  explicit loaded_module(const dl_phdr_info& info) : info_{info} {}

  void redirect_calls(replacement_finder replacement_of) const {
    for_each_import([&](const char* name, std::uintptr_t entry) {
      if (void* replacement = replacement_of(name)) redirect(entry, replacement);
    });
  }

  /// Whether it has a table entry for a function whose name `matches`.
  [[nodiscard]] bool imports(bool (*matches)(std::string_view name)) const {
    bool found = false;
    for_each_import([&](const char* name, std::uintptr_t) { found = found || matches(name); });
    return found;
  }

  /// Whether it links a library whose name begins like this.
  [[nodiscard]] bool needs(std::string_view library) const {
    const char* names = table<char>(DT_STRTAB);
    if (names == nullptr) return false;
    for (const Elf64_Dyn* entry = dynamic_section(); entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag != DT_NEEDED) continue;
      if (std::string_view{names + entry->d_un.d_val}.rfind(library, 0) == 0) return true;
    }
    return false;
  }

 private:
  /// The segment of that type that holds `address`; null if there is none.
  [[nodiscard]] const Elf64_Phdr* segment_at(Elf64_Word type, std::uintptr_t address) const {
    for (int i = 0; i < info_.dlpi_phnum; ++i) {
      const Elf64_Phdr& each = info_.dlpi_phdr[i];
      if (each.p_type == type && address - start_of(each) < each.p_memsz) return &each;
    }
    return nullptr;
  }

  [[nodiscard]] std::uintptr_t start_of(const Elf64_Phdr& segment) const {
    return info_.dlpi_addr + segment.p_vaddr;
  }

  [[nodiscard]] const Elf64_Dyn* dynamic_section() const {
    for (int i = 0; i < info_.dlpi_phnum; ++i) {
      if (info_.dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
      return reinterpret_cast<const Elf64_Dyn*>(start_of(info_.dlpi_phdr[i]));
    }
    static constexpr Elf64_Dyn empty{};
    return &empty;
  }

  /// 0 if the module has no such tag.
  [[nodiscard]] std::uintptr_t dynamic_value(Elf64_Sxword tag) const {
    for (const Elf64_Dyn* entry = dynamic_section(); entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  }

  /// The loader adds the module's base to these addresses only where it can write them.
  template <class Entry>
  [[nodiscard]] const Entry* table(Elf64_Sxword tag) const {
    const std::uintptr_t address = dynamic_value(tag);
    if (address == 0) return nullptr;
    const bool absolute = segment_at(PT_LOAD, address) != nullptr;
    return reinterpret_cast<const Entry*>(absolute ? address : info_.dlpi_addr + address);
  }

  template <class Visit>
  void for_each_import(Visit visit) const {
    for_each_import(table<Elf64_Rela>(DT_JMPREL), dynamic_value(DT_PLTRELSZ), visit);
    for_each_import(table<Elf64_Rela>(DT_RELA), dynamic_value(DT_RELASZ), visit);
  }

  template <class Visit>
  void for_each_import(const Elf64_Rela* relocations, std::size_t bytes, Visit& visit) const {
    const auto* symbols = table<Elf64_Sym>(DT_SYMTAB);
    const char* names = table<char>(DT_STRTAB);
    if (relocations == nullptr || symbols == nullptr || names == nullptr) return;
    for (std::size_t i = 0; i < bytes / sizeof(Elf64_Rela); ++i) {
      if (!fills_table_entry(relocations[i])) continue;
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocations[i].r_info)];
      if (symbol.st_shndx != SHN_UNDEF) continue;
      // Without position-independent code, a function whose address is taken has that of its stub
      // in the executable, and calling it from here could come back here.
      if (symbol.st_value != 0) continue;
      visit(names + symbol.st_name, info_.dlpi_addr + relocations[i].r_offset);
    }
  }

  void redirect(std::uintptr_t entry, void* replacement) const {
    const Elf64_Phdr* holder = segment_at(PT_LOAD, entry);
    if (holder == nullptr || (holder->p_flags & PF_W) == 0) return;
    const auto page_size = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    const std::uintptr_t page = entry / page_size * page_size;
    // The loader protects only the pages that end within this segment.
    const Elf64_Phdr* relro = segment_at(PT_GNU_RELRO, entry);
    const bool read_only =
        relro != nullptr && page + page_size <= start_of(*relro) + relro->p_memsz;
    if (mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE) != 0) return;
    __atomic_store_n(reinterpret_cast<void**>(entry), replacement, __ATOMIC_RELEASE);
    if (read_only) mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ);
  }

  const dl_phdr_info& info_;
};
// NOLINTEND(performance-no-int-to-ptr)

/// In the executable and in libpython. Other libraries are left alone: another thread may be in the
/// middle of relocating one.
inline void redirect_calls(replacement_finder replacement_of) {
  const auto redirect_in = [](dl_phdr_info* info, std::size_t /*size*/, void* finder) {
    const std::string_view file = info->dlpi_name;
    if (file.empty() || file.find("/libpython") != std::string_view::npos) {
      loaded_module{*info}.redirect_calls(*static_cast<replacement_finder*>(finder));
    }
    return 0;
  };
  dl_iterate_phdr(redirect_in, static_cast<void*>(&replacement_of));
}

BUSYTIME_END_DETAIL
