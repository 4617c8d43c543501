// Knows nothing of busytime, and is only linked to busytime::compiled.
#include <nvtx3/nvToolsExt.h>

namespace {

int range(const char* name) {
  nvtxRangePushA(name);
  return nvtxRangePop();
}

[[maybe_unused]] const int early = range("before main");

}  // namespace

int main() { range("main"); }
