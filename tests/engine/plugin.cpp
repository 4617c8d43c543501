// A plugin whose static initialiser opens a scope, and so does that under the loader's lock.
#include <busytime/scope.hpp>
#include <chrono>
#include <thread>

namespace {

const bool initialised = [] {
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  BUSYTIME_SCOPE("plugin");
  return true;
}();

}  // namespace
