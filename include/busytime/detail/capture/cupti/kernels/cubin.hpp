// Reads from a cubin which of its kernels can launch work from the device. CUPTI has no records of
// such work, and a kernel's own record does not tell of it.
#pragma once

#include <elf.h>
#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "../../../base/containers/vector.hpp"
#include "../../../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL

class cubin {
 public:
  explicit cubin(std::string_view bytes) : bytes_{bytes} {}

  /// Calls `visit(name, launches)` for each function, if any of them can launch.
  template <class Visit>
  void find_device_launches(Visit visit) const {
    const auto header = read<Elf64_Ehdr>(0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return;
    Elf64_Shdr symbols{}, calls{};
    for (std::size_t i = 0; i < header.e_shnum; ++i) {
      const Elf64_Shdr each = section(i);
      if (each.sh_type == SHT_SYMTAB) symbols = each;
      if (each.sh_type == call_graph_section) calls = each;
    }
    const std::string_view names = contents(section(symbols.sh_link));
    // How the names of the device runtime's functions begin, for kernels, copies and graphs.
    const pieces launchers{"__cudaCDP2Launch", "__cudaCDP2Mem", "cudaLaunchDevice",
                           "cudaGraphLaunch"};
    if (!contains_any(names, launchers)) return;
    vector<std::string_view> functions(contents(symbols).size() / sizeof(Elf64_Sym));
    vector<bool> launches(functions.size());
    for (std::size_t i = 0; i < functions.size(); ++i) {
      const auto symbol = read<Elf64_Sym>(symbols.sh_offset + i * sizeof(Elf64_Sym));
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_name >= names.size()) continue;
      functions[i] =
          names.substr(symbol.st_name, names.find('\0', symbol.st_name) - symbol.st_name);
      // Without a call graph, any function may be the one.
      launches[i] = calls.sh_size == 0 || starts_with_any(functions[i], launchers);
    }
    mark_callers(calls, launches);
    for (std::size_t i = 0; i < functions.size(); ++i) {
      if (!functions[i].empty()) visit(functions[i], launches[i]);
    }
  }

 private:
  static constexpr Elf64_Word call_graph_section = SHT_LOPROC + 1;  // .nv.callgraph

  /// The call graph begins with pairs of symbol indices, caller and callee. The entries (0, -1),
  /// (0, -2) and so on head its parts.
  void mark_callers(const Elf64_Shdr& calls, vector<bool>& launches) const {
    struct edge {
      std::uint32_t caller, callee;
    };
    for (bool changed = true; std::exchange(changed, false);) {
      for (std::size_t i = 1; i < contents(calls).size() / sizeof(edge); ++i) {
        const auto call = read<edge>(calls.sh_offset + i * sizeof(edge));
        if (std::max(call.caller, call.callee) >= launches.size()) break;
        if (launches[call.callee] && !launches[call.caller]) launches[call.caller] = changed = true;
      }
    }
  }

  /// Zeros where the bytes end.
  template <class T>
  [[nodiscard]] T read(std::size_t offset) const {
    T value{};
    if (offset <= bytes_.size()) bytes_.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
    return value;
  }

  [[nodiscard]] Elf64_Shdr section(std::size_t index) const {
    return read<Elf64_Shdr>(read<Elf64_Ehdr>(0).e_shoff + index * sizeof(Elf64_Shdr));
  }

  [[nodiscard]] std::string_view contents(const Elf64_Shdr& of) const {
    return bytes_.substr(std::min<std::size_t>(of.sh_offset, bytes_.size()), of.sh_size);
  }

  std::string_view bytes_;
};

BUSYTIME_END_DETAIL
