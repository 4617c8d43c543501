// Stands in for the engine, and prints the streams that the calls in streams.c hand to it.
#include <busytime/scope.hpp>
#include <cstdint>
#include <cstdio>

namespace {

namespace abi = busytime::abi;

void show(abi::text name, CUstream_st* stream) {
  std::printf("%.*s=%zu ", static_cast<int>(name.length), name.data,
              reinterpret_cast<std::uintptr_t>(stream));
}

}  // namespace

extern "C" [[gnu::used, gnu::visibility("hidden")]] const abi::table* listener() {
  static abi::table table{};
  table.active = [] { return true; };
  table.push = [](abi::text name, CUstream_st* stream, const char*, int) { show(name, stream); };
  table.open = [](abi::text name, CUstream_st* stream, const char*, int, bool) {
    show(name, stream);
    return abi::handle{};
  };
  table.close = [](abi::handle, bool) {};
  table.name_stream = [](CUstream_st* stream, abi::text name) { show(name, stream); };
  return &table;
}

// This file is linked before the real engine, so its note comes first.
BUSYTIME_PUBLISH_ENGINE(listener);

extern "C" void use_legacy_stream();
extern "C" void use_per_thread_stream();

int main() {
  use_legacy_stream();
  std::puts("");
  use_per_thread_stream();
}
