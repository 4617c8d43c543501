// Kernels in green contexts are judged against their context's SMs. The simulated GPU has 100.
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

constexpr stream primary{1}, green{2, 0, 0, 1}, same_green{3, 0, 0, 1}, other_green{4, 0, 0, 2};

struct fixture : record_writer {
  /// A kernel of which an SM holds one block, in a context of `sms` SMs or, for 0, of all.
  work blocks(std::uint32_t count, std::uint32_t sms) {
    work_record kernel{work_kind::kernel, text("job"), text("warps"), 0, {count, 1, 1}, {64, 1, 1}};
    kernel.resident_blocks = 1;
    kernel.multiprocessors = sms;
    return {define(kernel), std::min(full_device, full_device * count / (sms != 0 ? sms : 100))};
  }

  void hog(stream into, work what) {
    open("hog");
    launch(into, what, 100 * us, 10 * ms);
    close();
  }

  /// The contention of a kernel that starts 9 ms after its launch, when the hogs end.
  nanoseconds contention_of(stream into, work what) {
    now = 1 * ms - launch_time - 1;
    open("victim");
    launch(into, what, 10 * ms, 10010 * us);
    close();
    return ns(row(analyze(*this), "victim").delay_causes->contention);
  }
};

TEST_CASE_METHOD(fixture, "a full green context holds up its own kernels only") {
  hog(green, blocks(16, 16));
  SECTION("the same context") { CHECK(contention_of(same_green, blocks(1, 16)) == 9 * ms); }
  SECTION("another green context") { CHECK(contention_of(other_green, blocks(1, 16)) == 0); }
  SECTION("the whole device") { CHECK(contention_of(primary, blocks(1, 0)) == 0); }
}

TEST_CASE_METHOD(fixture, "a green context takes no more of the device than its SMs") {
  for (std::uint32_t id = 10; id < 20; ++id) hog({id, 0, 0, 1}, blocks(16, 16));
  SECTION("alone") { CHECK(contention_of(primary, blocks(1, 0)) == 0); }
  SECTION("with another") {
    hog(other_green, blocks(40, 40));
    CHECK(contention_of(primary, blocks(1, 0)) == 9 * ms);
  }
}

TEST_CASE_METHOD(fixture, "a kernel that fills the device holds up a green context") {
  hog(primary, blocks(100, 0));
  CHECK(contention_of(green, blocks(1, 16)) == 9 * ms);
}

TEST_CASE_METHOD(fixture, "waves and idle SMs are counted in the kernel's context") {
  const std::uint32_t count = GENERATE(2U, 16U);
  hog(green, blocks(count, 16));
  const busytime::report got = analyze(*this);
  const busytime::launch_row& launch = got.kernels.at(0).launches.at(0);
  CHECK(launch.multiprocessors == 16U);
  CHECK(launch.waves == count / 16.0);
  REQUIRE(got.findings.size() == (count == 2 ? 1 : 0));
  if (count == 2) {
    CHECK_THAT(got.findings[0].evidence, Catch::Matchers::ContainsSubstring("2 SMs of 16"));
  }
}

}  // namespace
}  // namespace sim
