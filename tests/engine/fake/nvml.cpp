// The fake libnvidia-ml.so.1, of a device that draws 100 W and counts that in steps of 100 ms. It
// uses busytime's own declarations, as not every toolkit has nvml.h.
#include <unistd.h>
#include <busytime/detail/capture/samplers/nvml.hpp>
#include <cstdlib>
#include <cstring>

#include "state.hpp"

namespace {

namespace nvml = busytime::detail::nvml;

template <class Effect>
nvml::result answer(const char* function, Effect effect) {
  constexpr nvml::result gpu_is_lost = 15;
  if (fake::fails(function)) return gpu_is_lost;
  effect();
  return nvml::success;
}

/// With FAKE_UNEVEN_POWER, every eighth step draws 300 W, and the power shows it a step early.
bool is_uneven() { return std::getenv("FAKE_UNEVEN_POWER") != nullptr; }

std::uint64_t steps() {
  using namespace std::chrono_literals;
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch() / 100ms);
}

unsigned number_in(const char* variable, unsigned otherwise) {
  const char* set = std::getenv(variable);
  return set != nullptr ? static_cast<unsigned>(std::strtoul(set, nullptr, 0)) : otherwise;
}

constexpr unsigned neighbour = 5000001, ended_process = 5000002;
unsigned own_process() { return number_in("FAKE_HOST_PID", static_cast<unsigned>(getpid())); }

constexpr nvml::result invalid_argument = 2;
constexpr unsigned gpu_instance_id = 5;
/// Their addresses are the handles, and their values what GPM reads, in percent.
double card = 40, mig_instance = 70;

nvml::result take_sample(const char* function, double percent, void* sample) {
  if (std::getenv("FAKE_GPM") == nullptr) return nvml::not_supported;
  return answer(function, [&] { *static_cast<double*>(sample) = percent; });
}

}  // namespace

// Or the functions would be as hidden as the types of their parameters.
#pragma GCC visibility push(default)
extern "C" {

nvml::result nvmlInit_v2() {
  return answer(__func__, [] {});
}

const char* nvmlErrorString(nvml::result /*error*/) { return "fake error"; }

nvml::result nvmlDeviceGetHandleByUUID(const char* uuid, nvml::device* device) {
  const bool is_card = std::strcmp(uuid, "GPU-00112233-4455-6677-8899-aabbccddeeff") == 0;
  if (!is_card && std::strcmp(uuid, "MIG-77112233-4455-6677-8899-aabbccddeeff") != 0) {
    return nvml::not_found;
  }
  return answer(__func__, [&] { *device = is_card ? &card : &mig_instance; });
}

nvml::result nvmlDeviceGetCount_v2(unsigned* count) {
  return answer(__func__, [&] { *count = number_in("FAKE_CARDS", 1); });
}

nvml::result nvmlShutdown() { return nvml::success; }

nvml::result nvmlDeviceGetHandleByIndex_v2(unsigned /*index*/, nvml::device* device) {
  return answer(__func__, [&] { *device = &card; });
}

nvml::result nvmlDeviceGetCudaComputeCapability(nvml::device /*device*/, int* major, int* minor) {
  return answer(__func__, [&] {
    *major = static_cast<int>(number_in("FAKE_CAPABILITY", 90) / 10);
    *minor = static_cast<int>(number_in("FAKE_CAPABILITY", 90) % 10);
  });
}

nvml::result nvmlDeviceGetComputeRunningProcesses_v3(nvml::device /*device*/, unsigned* count,
                                                     nvml::process_info* processes) {
  return answer(__func__, [&] {
    processes[0] = {own_process(), 0, 0, 0};
    processes[1] = {neighbour, 0, 0, 0};
    *count = std::getenv("FAKE_NEIGHBOUR") != nullptr ? 2 : 1;
  });
}

nvml::result nvmlDeviceGetGraphicsRunningProcesses_v3(nvml::device /*device*/, unsigned* count,
                                                      nvml::process_info* /*processes*/) {
  return answer(__func__, [&] { *count = 0; });
}

nvml::result nvmlDeviceGetProcessUtilization(nvml::device /*device*/, nvml::process_sample* samples,
                                             unsigned* count, unsigned long long /*since*/) {
  using namespace std::chrono_literals;
  const auto time =
      static_cast<unsigned long long>(std::chrono::system_clock::now().time_since_epoch() / 1us);
  return answer(__func__, [&] {
    samples[0] = {own_process(), time, 50, 0, 0, 0};
    samples[1] = {neighbour, time, number_in("FAKE_NEIGHBOUR", 0), 0, 0, 0};
    samples[2] = {ended_process, time, 90, 0, 0, 0};
    *count = 3;
  });
}

nvml::result nvmlDeviceGetAttributes_v2(nvml::device device, nvml::instance_attributes* size) {
  if (device != &mig_instance) return nvml::not_supported;
  return answer(__func__, [&] { *size = {{}, 2, number_in("FAKE_MIG", 0), 0}; });
}

nvml::result nvmlDeviceGetGpuInstanceId(nvml::device device, unsigned* id) {
  if (device != &mig_instance) return nvml::not_supported;
  return answer(__func__, [&] { *id = gpu_instance_id; });
}

nvml::result nvmlDeviceGetTotalEnergyConsumption(nvml::device /*device*/,
                                                 unsigned long long* millijoules) {
  return answer(__func__, [&] {
    const std::uint64_t done = steps();
    *millijoules = 10000 * done + (is_uneven() ? 20000 * (done / 8) : 0);
  });
}

nvml::result nvmlDeviceGetFieldValues(nvml::device /*device*/, int /*count*/,
                                      nvml::field_value* power) {
  return answer(__func__, [&] {
    const std::uint64_t done = steps();
    power->value = (is_uneven() && done % 8 == 7 ? 300000 : 100000) + done % 7;
  });
}

nvml::result nvmlDeviceGetClockInfo(nvml::device /*device*/, int /*clock*/, unsigned* megahertz) {
  return answer(__func__, [&] { *megahertz = 1500; });
}

nvml::result nvmlDeviceGetMaxClockInfo(nvml::device /*device*/, int /*clock*/,
                                       unsigned* megahertz) {
  return answer(__func__, [&] { *megahertz = 2000; });
}

nvml::result nvmlDeviceGetCurrentClocksEventReasons(nvml::device /*device*/,
                                                    unsigned long long* events) {
  return answer(__func__, [&] { *events = number_in("FAKE_CLOCK_EVENTS", 0); });
}

nvml::result nvmlGpmSampleAlloc(void** sample) {
  static double shared = 0;
  return answer(__func__, [&] { *sample = &shared; });
}

nvml::result nvmlGpmSampleGet(nvml::device /*device*/, void* sample) {
  return take_sample(__func__, card, sample);
}

nvml::result nvmlGpmMigSampleGet(nvml::device device, unsigned instance, void* sample) {
  if (device != &card || instance != gpu_instance_id) return invalid_argument;
  return take_sample(__func__, mig_instance, sample);
}

nvml::result nvmlGpmMetricsGet(nvml::gpm_request* request) {
  return answer(__func__, [&] {
    const double percent = *static_cast<double*>(request->later);
    for (unsigned i = 0; i < request->count; ++i) request->metrics.at(i).percent = percent;
  });
}

}  // extern "C"
#pragma GCC visibility pop
