// Work whose record is missing or misleading, and calls that newer drivers add.
#include <deque>

#include "rig.hpp"

namespace rig {

TEST_CASE("a host-to-host copy takes none of the GPU's time") {
  if (ran_in_child(fake_gpu())) return;
  busytime::scope call{"copy"};
  fake::copy({2ms}, 8, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
             CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
  const busytime::measurement result = call.stop().get();
  CHECK(result.complete);
  CHECK(result.operations == 1);
  CHECK(ns(result.busy) == 0);
}

TEST_CASE("kernels keep their own names when their records are stale") {
  if (ran_in_child(fake_gpu())) return;
  busytime::start();
  std::deque<std::string> names;
  for (int i = 0; i < 100; ++i) {
    names.push_back("k" + std::to_string(i));
    fake::kernel({1us, fake::fate::delivered, nullptr, names.back().c_str(), "k0"});
    fake::unload_module();
  }
  CHECK(busytime::collect().kernels.size() == 100);
}

TEST_CASE("decompression, which has no record, is marked") {
  if (ran_in_child(fake_gpu())) return;
  busytime::scope call{"inflate"};
  fake::call("cuMemBatchDecompressAsync");
  const busytime::measurement result = call.stop().get();
  CHECK_FALSE(result.complete);
  CHECK(ns(result.busy) == -1);
  CHECK_THAT(result.reason, ContainsSubstring("cuMemBatchDecompressAsync"));
  CHECK_FALSE(busytime::collect().complete);
}

TEST_CASE("no event of ours enters a recapture") {
  if (ran_in_child(fake_gpu())) return;
  CUstream stream = fake::create_stream();
  { BUSYTIME_SCOPE("before", stream); }
  fake::call("cuStreamBeginRecaptureToGraph");
  { BUSYTIME_SCOPE("inside", stream); }
  fake::call("cuStreamEndCapture");
  { BUSYTIME_SCOPE("after", stream); }
  CHECK(fake::events_captured() == 0);
  CHECK(row(busytime::collect(), "after").elapsed_calls == 1);
}

}  // namespace rig
