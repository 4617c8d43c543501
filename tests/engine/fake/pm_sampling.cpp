// The fake CUPTI's PM sampling, of a device whose counters never change. It uses busytime's own
// declarations, as older toolkits have none.
#include <algorithm>
#include <busytime/detail/capture/samplers/counters/pm_abi.hpp>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "state.hpp"

namespace {

namespace pm = busytime::detail::pm;

/// The contents of a counter data image.
struct decoded {
  std::uint64_t start, count;
};

std::uint64_t interval = 0, decoded_until = 0, capacity = 0;

template <class Effect>
int answer(const char* function, Effect effect) {
  if (fake::fails(function)) {
    const char* error = std::getenv("FAKE_PM_ERROR");
    return error != nullptr ? std::atoi(error) : CUPTI_ERROR_UNKNOWN;
  }
  effect();
  return CUPTI_SUCCESS;
}

decoded contents(const std::uint8_t* image) {
  decoded found{};
  std::memcpy(&found, image, sizeof found);
  return found;
}

double value_of(std::string_view metric) {
  const auto has = [&](const char* part) { return metric.find(part) != std::string_view::npos; };
  const auto bytes = static_cast<double>(interval);
  if (has("dram")) return has("peak") ? 10 * bytes : has("read") ? 6 * bytes : 2 * bytes;
  return has("tensor") ? 0 : has("inst_executed") ? 10 : has("warps") ? 50 : 100;
}

}  // namespace

// Or the functions would be as hidden as the types of their parameters.
#pragma GCC visibility push(default)
extern "C" {

int cuptiProfilerInitialize(pm::initialize* /*unused*/) {
  return answer(__func__, [] {});
}

int cuptiDeviceGetChipName(pm::chip_name* call) {
  const char* chip = std::getenv("FAKE_CHIP");
  return answer(__func__, [&] { call->name = chip != nullptr ? chip : "GH100"; });
}

int cuptiProfilerHostInitialize(pm::host_initialize* call) {
  return answer(__func__, [&] { call->host = &interval; });
}

int cuptiProfilerHostConfigAddMetrics(pm::add_metrics* /*unused*/) {
  return answer(__func__, [] {});
}

int cuptiProfilerHostGetConfigImageSize(pm::config_size* call) {
  return answer(__func__, [&] { call->bytes = 1; });
}

int cuptiProfilerHostGetConfigImage(pm::image* /*unused*/) {
  return answer(__func__, [] {});
}

int cuptiProfilerHostEvaluateToGpuValues(pm::evaluate* call) {
  return answer(__func__, [&] {
    std::transform(call->names, call->names + call->count, call->values, value_of);
  });
}

int cuptiPmSamplingEnable(pm::enable* call) {
  return answer(__func__, [&] {
    call->sampler = &interval;
    fake::state.counters_taken = true;
  });
}

int cuptiPmSamplingDisable(pm::object* /*unused*/) {
  return answer(__func__, [] { fake::state.counters_taken = false; });
}

int cuptiPmSamplingSetConfig(pm::configure* call) {
  return answer(__func__, [&] { interval = call->interval; });
}

int cuptiPmSamplingGetCounterDataSize(pm::data_size* call) {
  capacity = call->samples;
  return answer(__func__, [&] { call->bytes = sizeof(decoded); });
}

int cuptiPmSamplingCounterDataImageInitialize(pm::image* call) {
  return answer(__func__, [&] { std::memset(call->data, 0, call->bytes); });
}

int cuptiPmSamplingStart(pm::object* /*unused*/) {
  return answer(__func__, [] {
    decoded_until = fake::timestamp();
    fake::state.counters_running = true;
  });
}

int cuptiPmSamplingStop(pm::object* /*unused*/) {
  return answer(__func__, [] { fake::state.counters_running = false; });
}

int cuptiPmSamplingDecodeData(pm::decode* call) {
  return answer(__func__, [&] {
    const std::uint64_t time = std::max(fake::timestamp(), decoded_until);
    const decoded found{decoded_until, std::min((time - decoded_until) / interval, capacity)};
    decoded_until += found.count * interval;
    std::memcpy(call->data, &found, sizeof found);
    call->stop_reason = found.count == capacity ? pm::image_is_full : 2;
  });
}

int cuptiPmSamplingGetCounterDataInfo(pm::data_info* call) {
  return answer(__func__, [&] { call->completed = contents(call->data).count; });
}

int cuptiPmSamplingCounterDataGetSampleInfo(pm::sample_info* call) {
  return answer(__func__, [&] {
    call->start = contents(call->data).start + call->index * interval;
    call->end = call->start + interval;
  });
}

}  // extern "C"
#pragma GCC visibility pop
