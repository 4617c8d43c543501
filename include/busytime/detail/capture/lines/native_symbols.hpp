// The functions, files and lines of return addresses. Only addr2line reads debug information.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "../../os/hidden_tool.hpp"
#include "../../os/process.hpp"
#include "stack_table.hpp"

BUSYTIME_BEGIN_DETAIL

struct code_module {
  std::string name;  ///< as the loader has it
  std::uintptr_t base = 0;
  std::string path, readable_as;
  bool is_library = true;  ///< it holds none of the program's own code
  bool is_skipped = false;
  nanoseconds changed = 0;  ///< its file, when it was first seen
};

struct code_address {
  std::uint32_t module = none;
  std::uintptr_t offset = 0;  ///< of the call, and not of what follows it
  vector<code_place> places;  ///< innermost first, as functions can be inlined; never empty
  bool is_looked_up = false;
};

inline bool is_library_module(std::string_view path) {
  return starts_with_any(path, {"/usr/lib", "/lib"}) ||
         contains_any(path, {"-packages/", "/usr/local/cuda"}) ||
         starts_with_any(
             path.substr(path.rfind('/') + 1),
             {"libcuda", "libcupti", "libcublas", "libcudnn", "libcufft", "libcurand",
              "libcusolver", "libcusparse", "libcutensor", "libnccl", "libnv", "libtorch", "libc10",
              "libbusytime", "libstdc++", "libgomp", "libmpi", "libpython"});
}

/// For one thread's use, which must have all signals blocked.
class native_symbols {
 public:
  /// How long the tool may take for all modules together.
  static constexpr nanoseconds patience = 10 * second;

  explicit native_symbols(diagnostics& log) : log_{log} {}

  /// It should be called soon after the address was seen, as its module may be unloaded.
  const code_address& at(std::uintptr_t address) {
    if (const std::uint32_t known = indices_.get(address); known != none) return addresses_[known];
    indices_.set(address, size32(addresses_));
    code_address& added = addresses_.emplace_back();
    code_place& place = added.places.emplace_back();
    Dl_info found{};
    void* loaded = nullptr;
    in_loader_since = now();
    void* const call = reinterpret_cast<void*>(address - 1);  // NOLINT(performance-no-int-to-ptr)
    const int is_found = dladdr1(call, &found, &loaded, RTLD_DL_LINKMAP);
    in_loader_since = never;
    if (is_found == 0) return added;
    // Another thread may unload the module at any moment, and the loader's entry with it.
    memory_reader memory;
    const auto entry = reinterpret_cast<std::uintptr_t>(loaded);
    const std::uintptr_t base = memory.at(entry + offsetof(link_map, l_addr));
    const std::string name = memory.text_at(memory.at(entry + offsetof(link_map, l_name)));
    if (memory.refusal != 0) return added;
    added.module = index_of(name, base);
    added.offset = address - 1 - base;
    place.function = memory.text_at(reinterpret_cast<std::uintptr_t>(found.dli_sname));
    place.file = concat({modules[added.module].path, "+", hexadecimal(added.offset)});
    return added;
  }

  /// Adds what the modules' files know of the addresses so far.
  void look_up() {
    const nanoseconds deadline = now() + patience;
    for (std::uint32_t index = 0; index < modules.size(); ++index) {
      code_module& binary = modules[index];
      if (binary.is_library || binary.is_skipped) continue;
      std::vector<std::string> command{find_tool(), "-afi", "-e", binary.readable_as};
      vector<std::uint32_t> asked;
      for (std::uint32_t i = 0; i < addresses_.size(); ++i) {
        if (addresses_[i].module != index || std::exchange(addresses_[i].is_looked_up, true))
          continue;
        // The first time, binutils gives an inlined static function the name of the one around it.
        for (int times = 0; times < 2; ++times) {
          asked.push_back(i);
          command.push_back(hexadecimal(addresses_[i].offset));
        }
      }
      if (asked.empty()) continue;
      const char* trouble = command[0].empty() ? "addr2line, of binutils, is not on the PATH"
                            : time_of_change(binary.readable_as) != binary.changed
                                ? "its file has changed"
                                : run(command, deadline, asked);
      if (trouble == nullptr) continue;
      binary.is_skipped = true;
      log_.warn_for_good(concat({"source lines are missing for ", binary.path, ": ", trouble}));
    }
  }

  vector<code_module> modules;
  std::atomic<nanoseconds> in_loader_since{never};  ///< any thread may read it

 private:
  static std::string hexadecimal(std::uintptr_t number) {
    char text[24]{};
    std::snprintf(text, sizeof text, "%#lx", number);
    return text;
  }

  static nanoseconds time_of_change(const std::string& path) {
    struct stat file {};
    return stat(path.c_str(), &file) == 0 ? to_nanoseconds(file.st_mtim) : 0;
  }

  /// Without one, addr2line names the nearest exported function, however far away that is.
  static bool has_symbol_table(const std::string& path) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    ElfW(Ehdr) header{};
    ElfW(Shdr) section{};
    bool is_read = pread(file, &header, sizeof header, 0) > 0;
    for (std::size_t i = 0; is_read && i < header.e_shnum && section.sh_type != SHT_SYMTAB; ++i) {
      is_read = pread(file, &section, sizeof section,
                      static_cast<off_t>(header.e_shoff + i * sizeof section)) > 0;
    }
    close(file);
    return section.sh_type == SHT_SYMTAB;
  }

  std::uint32_t index_of(const std::string& name, std::uintptr_t base) {
    for (std::uint32_t i = 0; i < modules.size(); ++i) {
      if (modules[i].base == base && modules[i].name == name) return i;
    }
    code_module& added = modules.emplace_back(code_module{name, base, name, name});
    if (name.empty()) {
      // By this name, the program can be read even after it has been rebuilt.
      added.readable_as = concat({"/proc/", link_target("/proc/self"), "/exe"});
      added.path = link_target(added.readable_as.c_str());
    } else if (char whole[PATH_MAX]; realpath(name.c_str(), whole) != nullptr) {
      added.path = added.readable_as = whole;
    }
    added.changed = time_of_change(added.readable_as);
    added.is_library =
        name.empty() ? is_python() : added.changed == 0 || is_library_module(added.path);
    return size32(modules) - 1;
  }

  /// That of binutils comes with every compiler, but it reads all that precedes an address.
  [[nodiscard]] std::string find_tool() const {
    for (const char* name : {"/llvm-addr2line", "/addr2line"}) {
      for (std::size_t at = 0, end = 0; at < folders_.size(); at = end + 1) {
        end = std::min(folders_.find(':', at), folders_.size());
        std::string tool = folders_.substr(at, end - at) + name;
        if (folders_[at] == '/' && access(tool.c_str(), X_OK) == 0) return tool;
      }
    }
    return {};
  }

  /// Returns what went wrong, or null. For each address, the tool prints it, and then a line with a
  /// function and one with "file:line" per level of inlining.
  const char* run(const std::vector<std::string>& command, nanoseconds deadline,
                  const vector<std::uint32_t>& asked) {
    const hidden_tool tool{command, deadline};
    if (!tool.has_succeeded)
      return now() > deadline ? "addr2line took too long; llvm-addr2line is faster"
                              : "addr2line failed";
    const bool has_names = has_symbol_table(command[3]);
    std::string_view rest = tool.output;
    const auto next_line = [&] {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      return std::string{line};
    };
    for (const std::uint32_t index : asked) {
      vector<code_place>& places = addresses_[index].places;
      vector<code_place> found;
      for (next_line(); !rest.empty() && !starts_with(rest, "0x");) {
        const std::string function = next_line(), where = next_line();
        const std::size_t colon = where.rfind(':');
        const auto line = static_cast<std::uint32_t>(std::strtoul(&where[colon + 1], nullptr, 10));
        if (line == 0 && found.empty() && has_names && function != "??")
          places[0].function = function;
        if (line > 0)
          found.push_back({where.substr(0, colon), function != "??" ? function : "", line});
      }
      if (!found.empty()) places.swap(found);
    }
    return nullptr;
  }

  diagnostics& log_;
  const std::string folders_ = environment("PATH");  ///< our own threads must not read it
  vector<code_address> addresses_;
  index_map indices_;
};

BUSYTIME_END_DETAIL
