// `_exit` runs no handlers, so the program's table entries for it are pointed here. LD_PRELOAD
// would do the same, but in every process of the job, and AddressSanitizer refuses to start under
// it.
#include "exit_hook.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ending_signals.hpp"

namespace injection {
namespace {

std::atomic<pid_t> hooked_process{0};
std::atomic<void (*)()> before_exit{nullptr}, before_signalled_end{nullptr};

bool is_ending_signal(int signal) { return signal == SIGTERM || signal == SIGINT; }

sighandler_t handler_of(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 ? action.sa_handler : SIG_IGN;
}

enum class context : std::uint8_t { no_handler, ending_handler, other_handler };

/// A handler runs with its signal blocked. It may block others too, so this is a guess.
context calling_context() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  context found = context::no_handler;
  for (int signal = 1; signal < NSIG; ++signal) {
    if (sigismember(&blocked, signal) != 1) continue;
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0) continue;
    const sighandler_t handler = action.sa_handler;
    // A one-shot handler has been reset by now, but its flags are still there.
    const bool ran_once = (static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0;
    if (!ran_once && (handler == SIG_DFL || handler == SIG_IGN || is_own_handler(handler)))
      continue;
    if (is_ending_signal(signal)) return context::ending_handler;
    found = context::other_handler;
  }
  return found;
}

void call_once(std::atomic<void (*)()>& pending) {
  if (const auto action = pending.exchange(nullptr)) action();
}

/// The child of a vfork comes here with its parent's memory, and must change nothing.
[[noreturn]] void exit_after_action(int status) {
  if (getpid() == hooked_process) {
    const context caller = calling_context();
    if (caller == context::no_handler) call_once(before_exit);
    if (caller == context::ending_handler) call_once(before_signalled_end);
    await_ending_signal();
  }
  _exit(status);
}

void before_signal_to_self(int signal) {
  if (getpid() == hooked_process && is_ending_signal(signal) && handler_of(signal) == SIG_DFL) {
    call_once(before_signalled_end);
  }
}

int kill_after_action(pid_t process, int signal) {
  if (process == getpid()) before_signal_to_self(signal);
  return kill(process, signal);
}

int raise_after_action(int signal) {
  before_signal_to_self(signal);
  return raise(signal);
}

/// Null for a function that is left alone.
void* replacement_of(std::string_view name) {
  if (name == "_exit" || name == "_Exit") return reinterpret_cast<void*>(exit_after_action);
  if (name == "kill") return reinterpret_cast<void*>(kill_after_action);
  return name == "raise" ? reinterpret_cast<void*>(raise_after_action) : nullptr;
}

bool fills_table_entry([[maybe_unused]] const Elf64_Rela& relocation) {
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

  void redirect_exits() const {
    redirect_exits(table<Elf64_Rela>(DT_JMPREL), dynamic_value(DT_PLTRELSZ));
    redirect_exits(table<Elf64_Rela>(DT_RELA), dynamic_value(DT_RELASZ));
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

  /// 0 if the module has no such tag.
  [[nodiscard]] std::uintptr_t dynamic_value(Elf64_Sxword tag) const {
    for (int i = 0; i < info_.dlpi_phnum; ++i) {
      if (info_.dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
      const auto* entry = reinterpret_cast<const Elf64_Dyn*>(start_of(info_.dlpi_phdr[i]));
      for (; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == tag) return entry->d_un.d_val;
      }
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

  void redirect_exits(const Elf64_Rela* relocations, std::size_t bytes) const {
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
      if (void* replacement = replacement_of(names + symbol.st_name)) {
        redirect(info_.dlpi_addr + relocations[i].r_offset, replacement);
      }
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

/// Other libraries are left alone: another thread may be in the middle of relocating one.
int redirect_in(dl_phdr_info* info, std::size_t /*size*/, void* /*argument*/) {
  const std::string_view file = info->dlpi_name;
  if (file.empty() || file.find("/libpython") != std::string_view::npos) {
    loaded_module{*info}.redirect_exits();
  }
  return 0;
}

}  // namespace

void call_before_immediate_exit(exit_actions actions) {
  before_exit = actions.before_exit;
  before_signalled_end = actions.before_signalled_end;
  hooked_process = getpid();
  dl_iterate_phdr(redirect_in, nullptr);
}

}  // namespace injection
