// The fake libnvidia-ml.so.1, of a device that draws 100 W and counts that in steps of 100 ms. It
// uses busytime's own declarations, as not every toolkit has nvml.h.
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

}  // namespace

// Or the functions would be as hidden as the types of their parameters.
#pragma GCC visibility push(default)
extern "C" {

nvml::result nvmlInit_v2() {
  return answer(__func__, [] {});
}

const char* nvmlErrorString(nvml::result /*error*/) { return "fake error"; }

nvml::result nvmlDeviceGetHandleByUUID(const char* uuid, nvml::device* device) {
  constexpr nvml::result not_found = 6;
  if (std::strcmp(uuid, "GPU-00112233-4455-6677-8899-aabbccddeeff") != 0) return not_found;
  return answer(__func__, [&] { *device = &fake::state; });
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
  const char* set = std::getenv("FAKE_CLOCK_EVENTS");
  return answer(__func__, [&] { *events = set != nullptr ? std::strtoull(set, nullptr, 0) : 0; });
}

nvml::result nvmlGpmSampleAlloc(void** sample) {
  return answer(__func__, [&] { *sample = &fake::state; });
}

nvml::result nvmlGpmSampleGet(nvml::device /*device*/, void* /*sample*/) {
  return std::getenv("FAKE_GPM") != nullptr ? answer(__func__, [] {}) : nvml::not_supported;
}

nvml::result nvmlGpmMetricsGet(nvml::gpm_request* request) {
  return answer(__func__, [&] {
    for (unsigned i = 0; i < request->count; ++i) request->metrics.at(i).percent = 40;
  });
}

}  // extern "C"
#pragma GCC visibility pop
