// Which CUPTI is used, when it is set up, and what its refusals cost.
#include <busytime/detail/capture/cupti/library/releases.hpp>
#include <busytime/detail/capture/driver.hpp>

#include <filesystem>
#include <fstream>
#include <thread>

#include "two_calls.hpp"

namespace rig {
namespace {

const words needing_pinned_memory{"27", "28", "130000"};

/// Puts a copy of the fake CUPTI into `folder`.
void install_cupti(const std::string& folder, int version) {
  std::filesystem::create_directories(folder);
  std::filesystem::copy_file(support::sibling("engine_fakes/libengine_fake_cupti.so"),
                             folder + "/libcupti.so.12");
  std::ofstream{folder + "/version"} << version;
}

}  // namespace

TEST_CASE("each release traces, also when CUDA comes first") {
  const words versions{"22", "24", "26", "28", "130000", "130001", "130101", "130501"};
  if (!is_child()) {
    ran_for_each(fake_gpu({"CUDA_FIRST=1"}), "FAKE_CUPTI_VERSION", versions);
    ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", versions);
    return;
  }
  if (!variable("CUDA_FIRST").empty()) fake::initialize();
  check_traced();
  CHECK(busytime::collect().warnings.empty());
  CHECK(fake::subscribed_in_time());
  const std::string version = variable("FAKE_CUPTI_VERSION");
  CHECK(fake::uses_pinned_memory() == (version == "28" || version == "130000"));
  CHECK(variable("CUDA_INJECTION64_PATH").empty());
}

TEST_CASE("a release that needs pinned memory is left alone if a context came first") {
  if (ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", needing_pinned_memory)) return;
  unsetenv("CUDA_INJECTION64_PATH");
  fake::initialize();
  check_fall_back_to_events("before the first CUDA call");
  CHECK_FALSE(fake::is_subscribed());
}

TEST_CASE("such a release traces if CUDA is initialised but has no context") {
  if (ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", needing_pinned_memory)) return;
  unsetenv("CUDA_INJECTION64_PATH");
  fake::set_has_context(false);
  fake::initialize();
  CHECK(busytime::start().ok());
  fake::set_has_context(true);
  check_traced();
  CHECK(fake::uses_pinned_memory());
}

TEST_CASE("such a release traces under busytime-run, which starts it inside cuInit") {
  const environment launched = fake_gpu(
      {"CUDA_INJECTION64_PATH=ours.so", "BUSYTIME_INJECTION_" BUSYTIME_RELEASE_TEXT "=ours.so"});
  if (ran_for_each(launched, "FAKE_CUPTI_VERSION", needing_pinned_memory)) return;
  fake::initialize();
  check_traced();
  CHECK(fake::uses_pinned_memory());
}

TEST_CASE("such a release does not trace where it refuses pinned memory") {
  if (ran_for_each(fake_gpu({"FAKE_REFUSED=attribute 8"}), "FAKE_CUPTI_VERSION",
                   needing_pinned_memory))
    return;
  check_fall_back_to_events("pinned memory");
}

TEST_CASE("options that come before CUDA keep CUPTI from being loaded") {
  if (ran_for_each(fake_gpu(), "MODE", {"off", "events"})) return;
  busytime::options settings;
  settings.mode = variable("MODE") == "off" ? busytime::mode::off : busytime::mode::events;
  CHECK(busytime::start(settings).ok());
  fake::initialize();
  CHECK_FALSE(is_loaded("cupti"));
}

TEST_CASE("a CUPTI that is named after CUDA has started with another is not used") {
  if (ran_in_child(fake_gpu())) return;
  fake::initialize();
  unsetenv("BUSYTIME_CUPTI");
  const scratch folder;
  install_cupti(folder.path(), 26);
  busytime::options settings;
  settings.cupti = folder / "libcupti.so.12";
  CHECK_THAT(busytime::start(settings).error, ContainsSubstring("before the first CUDA call"));
  check_traced();
}

TEST_CASE("the search goes past an unusable CUPTI, to the best one") {
  if (is_child()) {
    check_traced();
    CHECK(is_loaded(variable("WANTED")));
    CHECK_FALSE(is_loaded("/on-path/"));
    return;
  }
  const auto [name, inside] = GENERATE(table<std::string, std::string>(
      {{"CUDA_HOME", "/extras/CUPTI/lib64"},
       {"CONDA_PREFIX", "/lib"},
       {"VIRTUAL_ENV", "/lib/python3.12/site-packages/nvidia/cuda_cupti/lib"},
       {"PYTHONPATH", "/nvidia/cuda_cupti/lib"}}));
  const scratch folder;
  install_cupti(folder / "on-path", GENERATE(18, 22));
  install_cupti(folder / "best" + inside, 26);
  rerun(fake_gpu({"BUSYTIME_CUPTI", "FAKE_DRIVER_VERSION=12090", "WANTED=" + folder / "best",
                  "LD_LIBRARY_PATH=" + support::sibling("engine_fakes") + ":" + folder / "on-path",
                  name + "=" + folder / "best"}));
}

TEST_CASE("the search takes the release that supports the card and does the least harm") {
  if (is_child()) {
    check_traced();
    CHECK(std::to_string(busytime::collect().cupti_version) == variable("WANTED"));
    return;
  }
  const auto [on_path, in_toolkit, capability, wanted] =
      GENERATE(table<int, int, int, int>({{130501, 130001, 90, 130501},
                                          {130001, 130501, 90, 130501},
                                          {130300, 26, 90, 26},
                                          {130000, 130001, 90, 130001},
                                          {24, 28, 90, 28},
                                          {130501, 24, 70, 24},
                                          {24, 130000, 100, 130000}}));
  const scratch folder;
  install_cupti(folder / "on-path", on_path);
  install_cupti(folder / "toolkit/lib64", in_toolkit);
  // The machine's own toolkit has a CUPTI 13, which a driver of CUDA 12 keeps out of the search.
  rerun(
      fake_gpu({"BUSYTIME_CUPTI", "FAKE_DRIVER_VERSION=12090", "WANTED=" + std::to_string(wanted),
                "FAKE_CAPABILITY=" + std::to_string(capability), "CUDA_HOME=" + folder / "toolkit",
                "LD_LIBRARY_PATH=" + support::sibling("engine_fakes") + ":" + folder / "on-path"}));
}

TEST_CASE("a release that does not support the card leaves events") {
  if (ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", {"24", "130001"})) return;
  CHECK(busytime::start().ok());
  fake::set_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                      variable("FAKE_CUPTI_VERSION") == "24" ? 10 : 7);
  check_fall_back_to_events("does not support the GPU");
}

TEST_CASE("under MPS, a card from before Hopper is traced only by a CUPTI that was named") {
  if (!is_child()) {
    const scratch folder;
    install_cupti(folder.path(), 26);
    for (const char* major : {"MAJOR=8", "MAJOR=9"}) {
      rerun(
          fake_gpu({major, "BUSYTIME_CUPTI", "FAKE_DRIVER_VERSION=12090", "CUDA_HOME=/nowhere",
                    "LD_LIBRARY_PATH=" + support::sibling("engine_fakes") + ":" + folder.path()}));
    }
    rerun(fake_gpu({"MAJOR=8"}));
    return;
  }
  CHECK(busytime::start().ok());
  fake::set_attribute(static_cast<CUdevice_attribute>(busytime::detail::cu::mps_enabled), 1);
  fake::set_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, std::stoi(variable("MAJOR")));
  if (variable("MAJOR") == "9" || !variable("BUSYTIME_CUPTI").empty()) return check_traced();
  check_fall_back_to_events("MPS");
  CHECK_FALSE(fake::are_kernels_recorded());
}

TEST_CASE("the releases that peer copies' records can crash do not make them, and say so") {
  if (ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", {"26", "28", "130001", "130101", "130200"}))
    return;
  const bool is_safe =
      variable("FAKE_CUPTI_VERSION") == "26" || variable("FAKE_CUPTI_VERSION") == "130200";
  busytime::scope call{"peer"};
  fake::copy({2us}, 64, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
             CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
  const busytime::measurement result = call.stop().get();
  CHECK(fake::are_peer_copies_recorded() == is_safe);
  CHECK(result.complete == is_safe);
  CHECK(ns(result.busy) == (is_safe ? 2000 : -1));
}

TEST_CASE("a graph that may have conditional bodies is marked where they get no records") {
  if (!is_child()) {
    rerun(fake_gpu({"FAKE_CUPTI_VERSION=24", "MARKED=1"}));
    rerun(fake_gpu({"FAKE_CUPTI_VERSION=26", "FAKE_DRIVER_VERSION=12060", "MARKED=1"}));
    rerun(fake_gpu({"FAKE_CUPTI_VERSION=26", "FAKE_DRIVER_VERSION=12070"}));
    return;
  }
  busytime::scope call{"replay"};
  fake::old_graph({2us});
  const busytime::measurement result = call.stop().get();
  CHECK(result.complete == variable("MARKED").empty());
  CHECK(ns(result.busy) == 2000);
}

TEST_CASE("an optional callback or attribute that is refused leaves busy time") {
  const words refusals{"callback 1 " + std::to_string(CUPTI_DRIVER_TRACE_CBID_cuEventRecord),
                       "callback 3 2",
                       "callback 3 13",
                       "callback 6 1",
                       "attribute 9",
                       "kind 22"};
  if (ran_for_each(fake_gpu({"FAKE_CUPTI_VERSION=130501"}), "FAKE_REFUSED", refusals)) return;
  check_traced();
  const busytime::report report = busytime::collect();
  CHECK(report.complete);
  CHECK(report.warnings.size() == (variable("FAKE_REFUSED") == "attribute 9" ? 0 : 1));
}

TEST_CASE("a kind of record that is refused marks only the calls that lack it") {
  if (ran_in_child(fake_gpu({"FAKE_REFUSED=kind 2"}))) return;
  const busytime::measurement with_memset = two_calls()[0].get();
  CHECK_FALSE(with_memset.complete);
  CHECK(ns(with_memset.busy) == 6000);
  CHECK_THAT(with_memset.reason, ContainsSubstring("cudaMemset"));
  busytime::scope call{"kernel"};
  fake::kernel({2us});
  CHECK(call.stop().get().complete);
}

TEST_CASE("every record is timed while CUPTI's clock drifts") {
  if (ran_for_each(fake_gpu(), "FAKE_DRIFT", {"4", "-4"})) return;
  for (int i = 0; i < 2000; ++i) {
    if (i % 500 == 0) std::this_thread::sleep_for(150ms);
    BUSYTIME_SCOPE("step");
    fake::kernel({100us});
  }
  const busytime::report report = busytime::collect();
  CAPTURE(report.reason);
  CHECK(report.complete);
  CHECK(row(report, "step").operations == 2000);
  CHECK(ns(row(report, "step").busy) == 200'000'000);
}

TEST_CASE("a CUPTI of an unknown version is refused") {
  if (ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", {"0", "18", "5000", "140000"})) return;
  check_fall_back_to_events("API version " + variable("FAKE_CUPTI_VERSION"));
  CHECK_FALSE(fake::is_subscribed());
}

TEST_CASE("a CUPTI that is missing or is some other library is named") {
  if (ran_for_each(fake_gpu(), "BUSYTIME_CUPTI", {"/nowhere/libcupti.so", "libm.so.6"})) return;
  const bool missing = variable("BUSYTIME_CUPTI")[0] == '/';
  check_fall_back_to_events(missing ? "/nowhere/libcupti.so" : "does not tell its version");
}

TEST_CASE("another subscriber keeps CUPTI") {
  if (ran_in_child(fake_gpu({"FAKE_HOLDER=some profiler"}))) return;
  check_fall_back_to_events("some profiler");
}

TEST_CASE("under Nsight Systems CUPTI is not even loaded") {
  if (ran_in_child(fake_gpu({"NSYS_PROFILING_SESSION_ID=1"}))) return;
  check_fall_back_to_events("Nsight Systems");
  CHECK_FALSE(is_loaded("cupti"));
}

TEST_CASE("a CUPTI that can't be set up leaves events, and the failed call is named") {
  const words calls{"cuptiSubscribe", "cuptiEnableCallback", "cuptiActivityRegisterCallbacks",
                    "cuptiActivityEnable", "cuptiGetTimestamp"};
  if (ran_for_each(fake_gpu(), "FAKE_BROKEN", calls)) return;
  check_fall_back_to_events("FAKE_ERROR (999)");
}

}  // namespace rig

TEST_CASE("the requested cache preference is read as each release stores it") {
  using busytime::detail::cupti::requested_cache_config;
  // Bytes that CUPTI gave for a kernel that prefers L1, and for one without a preference.
  CHECK(requested_cache_config(130001, 0x02) == 2);
  CHECK(requested_cache_config(130001, 0x10) == 0);
  CHECK(requested_cache_config(130501, 0x20) == 2);
  CHECK(requested_cache_config(130501, 0x01) == 0);
}
