// Stands in for a module of 0.1 or 0.2, which takes the engine that the first note of type 1 gives.
// It aborts unless there is such a note and it gives none.
#include <link.h>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

using entry = const void* (*)();

struct note {
  std::uint32_t name_size = 9, body_size = 4, type = 1;
  char name[12] = "busytime";
};

int find_entry(dl_phdr_info* module, std::size_t /*size*/, void* result) {
  const note wanted;
  for (int i = 0; i < module->dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = module->dlpi_phdr[i];
    if (segment.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
    const auto* notes = reinterpret_cast<const void*>(module->dlpi_addr + segment.p_vaddr);
    auto* found = static_cast<char*>(memmem(notes, segment.p_memsz, &wanted, sizeof wanted));
    if (found == nullptr) continue;
    char* body = found + sizeof wanted;
    *static_cast<entry*>(result) = reinterpret_cast<entry>(body + *reinterpret_cast<int*>(body));
    return 1;
  }
  return 0;
}

[[gnu::constructor]] void look_for_engine() {
  entry first = nullptr;
  if (dl_iterate_phdr(find_entry, &first) == 0 || first() != nullptr) std::abort();
}

}  // namespace
