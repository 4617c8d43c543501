// Energy, against the board's counter as the test reads it from NVML.
#include <thread>

#include "fixture.hpp"

namespace gpu {
namespace {

/// Finds the device by its PCI address, whereas busytime goes by UUID.
double joules_so_far() {
  static void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  static void* const device = [] {
    std::array<char, 32> address{};
    ok(cudaDeviceGetPCIBusId(address.data(), address.size(), 0));
    void* found = nullptr;
    REQUIRE(symbol<int()>(nvml, "nvmlInit_v2")() == 0);
    REQUIRE(symbol<int(const char*, void**)>(nvml, "nvmlDeviceGetHandleByPciBusId_v2")(
                address.data(), &found) == 0);
    return found;
  }();
  unsigned long long millijoules = 0;
  REQUIRE(symbol<int(void*, unsigned long long*)>(nvml, "nvmlDeviceGetTotalEnergyConsumption")(
              device, &millijoules) == 0);
  return static_cast<double>(millijoules) / 1e3;
}

void begin_with_energy() {
  begin_test();
  skip_if_withheld(&busytime::usage_sources::energy, {"could not be loaded", "no energy counter"});
}

void compute_for(micros length) {
  for (const stopwatch watch; watch.read() < length; synchronize()) planted[1].launch();
}

}  // namespace

TEST_CASE("the energy of a 2 s scope matches the counter, and the rows add up", "[energy]") {
  begin_with_energy();
  joules_so_far();
  busytime::reset();
  const double at_reset = joules_so_far();
  std::this_thread::sleep_for(500ms);
  const double at_start = joules_so_far();
  busytime::scope hot{"hot"};
  compute_for(2s);
  const busytime::ticket ticket = hot.stop();
  const double truth = joules_so_far() - at_start;
  std::this_thread::sleep_for(500ms);
  const busytime::measurement call = ticket.get();
  const busytime::report report = busytime::collect();
  const double whole_truth = joules_so_far() - at_reset;

  const busytime::energy_figures& energy = present(call, call.energy);
  REQUIRE(report.devices.at(0).energy.has_value());
  const busytime::energy_figures& board = *report.devices[0].energy;
  std::printf("2 s scope: %.1f J, truly %.1f; %.0f W, %.0f MHz, alone %.2f\n", value(energy.joules),
              truth, value(energy.watts), value(energy.clock_hz) / 1e6, energy.alone);
  std::printf("device: %.1f J, truly %.1f; %.1f outside the scope\n", value(board.joules),
              whole_truth, value(board.self_joules));
  CHECK(value(energy.joules) == within_share(truth, 0.1));
  CHECK(value(energy.watts) == within_share(truth / 2, 0.1));
  CHECK(value(energy.full_clock_hz) == within_share(1e3 * attribute(cudaDevAttrClockRate), 0.1));
  CHECK(value(energy.clock_hz) <= value(energy.full_clock_hz));
  CHECK(value(board.joules) == within_share(whole_truth, 0.05));
  const busytime::scope_row& row = row_of(report, "hot");
  CHECK(value(present(row, row.energy).joules) + value(board.self_joules) ==
        within_share(value(board.joules), 1e-6));
}

TEST_CASE("the energy of two 20 ms phases that alternate is marked as an estimate", "[energy]") {
  begin_with_energy();
  for (int round = 0; round < 25; ++round) {
    busytime::push("hot");
    compute_for(20ms);
    busytime::pop();
    BUSYTIME_SCOPE("cool");
    occupy(1, 20ms);
    synchronize();
  }
  const busytime::report report = busytime::collect();
  for (const char* name : {"hot", "cool"}) {
    const busytime::scope_row& row = row_of(report, name);
    const busytime::energy_figures& energy = present(row, row.energy);
    std::printf("%s: %.1f J, alone %.2f\n", name, value(energy.joules), energy.alone);
    CHECK(energy.estimate);
    CHECK_FALSE(energy.watts.has_value());
  }
}

}  // namespace gpu
