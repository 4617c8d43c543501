// Compiled without the toolkit's headers. It must still get what toolkit.cpp has found.
#include <busytime/detail/capture/cupti/activity/occupancy.hpp>
#include <busytime/detail/capture/cupti/library/search.hpp>
#include <busytime/detail/capture/scopes/nvtx_output.hpp>

int main() {
  using namespace busytime::detail;
  const bool all = if_linked(&linked_nvtx) != nullptr && if_linked(&linked_calculator) != nullptr &&
                   cupti_folders().at(1) == "/from/cmake/";
  return all ? 0 : 1;
}
