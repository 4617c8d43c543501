// A shared library made in memory, which exports functions of ours. NVTX and the driver find an
// injection library only by dlopen and dlsym, and a header has no library of its own to name.
#pragma once

#include <dlfcn.h>
#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <string>

#include "file.hpp"
#include "library.hpp"
#include "process.hpp"

BUSYTIME_BEGIN_DETAIL

struct exported_function {
  const char* symbol;
  std::uintptr_t address;
};

/// After this, dlopen(name) succeeds in this process, and dlsym on it finds the one or two
/// `functions`. The image holds no code, and a child that inherits the name finds no such library.
inline bool load_virtual_library(const std::string& name,
                                 std::initializer_list<exported_function> functions) {
  struct image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[3];
    Elf64_Dyn dynamic[7];
    Elf64_Word hash[6];
    Elf64_Sym symbols[3];
    char strings[128];
  };
  constexpr std::size_t dynamic = offsetof(image, dynamic), dynamic_size = sizeof image::dynamic;
  image file{{},
             {{PT_LOAD, PF_R | PF_W, 0, 0, 0, sizeof(image), sizeof(image), getauxval(AT_PAGESZ)},
              {PT_DYNAMIC, PF_R | PF_W, dynamic, dynamic, dynamic, dynamic_size, dynamic_size, 8},
              {PT_GNU_STACK, PF_R | PF_W, 0, 0, 0, 0, 0, 16}},  // else stacks turn executable
             {{DT_HASH, {offsetof(image, hash)}},
              {DT_SYMTAB, {offsetof(image, symbols)}},
              {DT_SYMENT, {sizeof(Elf64_Sym)}},
              {DT_STRTAB, {offsetof(image, strings)}},
              {DT_STRSZ, {sizeof image::strings}},
              {DT_SONAME, {1}},
              {DT_NULL, {0}}},
             {1, 3},  // one bucket, and then a chain from each symbol to the one before it
             {},
             {}};
  // Before glibc 2.28, the loader adds the library's base even to an absolute symbol. So these are
  // ordinary ones, which get their values once the base is known.
  constexpr Elf64_Section any_section = 1;
  std::string strings = '\0' + name + '\0';
  Elf64_Word count = 0;
  for (const exported_function& each : functions) {
    if (count + 1 == std::size(file.symbols)) return false;
    file.hash[2] = ++count;
    file.hash[3 + count] = count - 1;
    file.symbols[count].st_name = static_cast<Elf64_Word>(strings.size());
    file.symbols[count].st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
    file.symbols[count].st_shndx = any_section;
    strings.append(each.symbol).push_back('\0');
  }
  strings.copy(file.strings, sizeof file.strings - 1);

  // Our own module's header tells the machine, byte order and ABI.
  Dl_info module{};
  if (dladdr(reinterpret_cast<void*>(&load_virtual_library), &module) == 0) return false;
  std::memcpy(&file.header, module.dli_fbase, sizeof file.header);
  file.header.e_type = ET_DYN;
  file.header.e_entry = file.header.e_shoff = file.header.e_shnum = file.header.e_shstrndx = 0;
  file.header.e_phoff = offsetof(image, segments);
  file.header.e_phnum = 3;

  const int created = memfd_create(name.c_str(), MFD_CLOEXEC);
  if (created < 0) return false;
  const int descriptor = move_out_of_the_way(created);
  // The loader remembers the path, so slashes keep it apart from others with that descriptor. A
  // debugger opens it too, and must not take "self" for itself.
  const std::string path = "/proc/" + link_target("/proc/self") + std::string(name.size(), '/') +
                           "fd/" + std::to_string(descriptor);
  const bool written =
      write_all(descriptor, {reinterpret_cast<const char*>(&file), sizeof file}) == 0;
  const std::uintptr_t base = written ? library::open(path).base() : 0;
  close(descriptor);
  if (base == 0) return false;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
  Elf64_Sym* symbol = reinterpret_cast<image*>(base)->symbols;
  for (const exported_function& each : functions) (++symbol)->st_value = each.address - base;
  return true;
}

BUSYTIME_END_DETAIL
