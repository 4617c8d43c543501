// Finding launches from the device, in a cubin that nvcc has made.
#include <busytime/detail/capture/cupti/kernels/cubin.hpp>
#include <fstream>
#include <iterator>
#include <map>
#include <string>

#include "support/catch.hpp"

namespace {

std::map<std::string, bool> functions_in(const std::string& bytes) {
  std::map<std::string, bool> found;
  busytime::detail::cubin{bytes}.find_device_launches(
      [&](std::string_view name, bool launches) { found.emplace(name, launches); });
  return found;
}

TEST_CASE("a cubin tells which kernels launch from the device") {
  std::ifstream file{DEVICE_LAUNCH_CUBIN, std::ios::binary};
  const std::string bytes{std::istreambuf_iterator<char>{file}, {}};
  const std::map<std::string, bool> found = functions_in(bytes);
  CHECK(found.at("_ZN3gpu13parent_kernelEv"));
  CHECK(found.at("_ZN3gpu19graph_parent_kernelEP14CUgraphExec_st"));
  CHECK_FALSE(found.at("_ZN3gpu12child_kernelEx"));
  for (std::size_t cut = 0; cut < bytes.size(); cut += bytes.size() / 50) {
    CHECK(functions_in(bytes.substr(0, cut)).size() <= found.size());
  }
}

}  // namespace
