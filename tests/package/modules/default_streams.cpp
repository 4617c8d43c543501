// Stands in for the engine, and prints the stream that each linked module hands it for stream 0.
#include <busytime/scope.hpp>

#include "registry.hpp"

extern "C" [[gnu::used, gnu::visibility("hidden")]] const busytime::abi::table* listener() {
  static busytime::abi::table table{};
  table.active = [] { return true; };
  table.open = [](busytime::abi::text, CUstream_st* stream, const char*, int, bool) {
    std::printf("%p\n", static_cast<void*>(stream));
    return busytime::abi::handle{};
  };
  table.close = [](busytime::abi::handle, bool) {};
  return &table;
}

BUSYTIME_PUBLISH_ENGINE(listener);

int main() {
  for (const module_calls& calls : enrolled_modules()) {
    calls.within_scope(
        "call", [](unsigned) {}, 0);
  }
}
