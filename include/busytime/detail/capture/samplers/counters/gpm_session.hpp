// NVML's GPU performance monitoring (GPM) of one device, from Hopper on. It needs no rights and
// works beside a profiler, but has long samples and no bytes or issue rate.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "../../../base/containers.hpp"
#include "../cards.hpp"
#include "../nvml.hpp"
#include "../sampler_base.hpp"

BUSYTIME_BEGIN_DETAIL

/// The functions return why they failed, or nothing.
class gpm_session {
 public:
  gpm_session(const sampler_services& services, std::uint32_t device)
      : services_{services}, ordinal_{device} {}

  std::string open() {
    std::string why = nvml_.open(services_.driver, ordinal_, device_);
    if (why.empty() && is_mig_instance(services_.driver, ordinal_)) why = find_gpu_instance();
    if (!why.empty()) return why;
    request_ = make_owned<nvml::gpm_request>();
    for (void** sample : {&request_->earlier, &request_->later}) {
      why = nvml_.failure("nvmlGpmSampleAlloc", nvml_.allocate_gpm_sample(sample));
      if (!why.empty()) return why;
    }
    opened_at_ = now();
    return read(false);
  }

  /// In a pause, it finishes the current sample and begins no other.
  std::string read(bool paused) {
    constexpr nanoseconds shortest = 101 * millisecond;  // NVML asks for over 100 ms
    const nanoseconds asked = now();
    if (read_at_ != 0 ? asked - read_at_ < shortest : paused) return {};
    std::swap(request_->earlier, request_->later);
    if (std::string why = take_sample(request_->later); !why.empty()) return why;
    const nanoseconds end = (asked + now()) / 2;
    const nanoseconds start = std::exchange(read_at_, paused ? 0 : end);
    // The time before `open` may have had PM samples.
    return start - lag >= opened_at_ ? add_sample(start - lag, end - lag) : "";
  }

  [[nodiscard]] nanoseconds delivered() const { return (read_at_ != 0 ? read_at_ : now()) - lag; }

 private:
  /// On an H100, a change of load shows in the samples this much later, give or take 30 ms.
  static constexpr nanoseconds lag = 100 * millisecond;

  std::string find_gpu_instance() {
    nvml::device own = nullptr;
    std::string why = nvml_.find(services_.driver.uuid(ordinal_, true), own);
    if (!why.empty()) return why;
    nvml::instance_attributes size{};
    why = nvml_.failure("nvmlDeviceGetAttributes", nvml_.get_instance_attributes(own, &size));
    if (!why.empty()) return why;
    if (size.compute_slices < size.gpu_slices) {
      return "it reads a whole GPU instance, and this device is only a part of one";
    }
    return nvml_.failure("nvmlDeviceGetGpuInstanceId",
                         nvml_.get_gpu_instance(own, &gpu_instance_.emplace()));
  }

  std::string take_sample(void* into) const {
    const nvml::result error = gpu_instance_
                                   ? nvml_.get_instance_gpm_sample(device_, *gpu_instance_, into)
                                   : nvml_.get_gpm_sample(device_, into);
    if (error == nvml::not_supported) return "this GPU has none";
    return nvml_.failure(gpu_instance_ ? "nvmlGpmMigSampleGet" : "nvmlGpmSampleGet", error);
  }

  std::string add_sample(nanoseconds start, nanoseconds end) {
    constexpr std::pair<nvml::gpm_id, counter> wanted[] = {
        {nvml::gpm_dram, counter::dram},
        {nvml::gpm_sm_active, counter::sm_active},
        {nvml::gpm_occupancy, counter::occupancy},
        {nvml::gpm_tensor, counter::tensor}};
    request_->count = std::size(wanted);
    for (std::size_t i = 0; i < std::size(wanted); ++i) request_->metrics[i].id = wanted[i].first;
    if (const nvml::result error = nvml_.get_gpm_metrics(request_.get()); error != nvml::success) {
      return nvml_.failure("nvmlGpmMetricsGet", error);
    }
    for (std::size_t i = 0; i < std::size(wanted); ++i) {
      const nvml::gpm_metric& metric = request_->metrics[i];
      if (metric.outcome != nvml::success || !(metric.percent >= 0 && metric.percent < 200))
        continue;
      const auto millionths = static_cast<std::uint64_t>(metric.percent * 1e4);
      records_.push_back({start, end, millionths, ordinal_, 0, wanted[i].second});
    }
    if (records_.empty()) return "nvmlGpmMetricsGet gave no values";
    services_.queue.add(records_);
    return {};
  }

  const sampler_services& services_;
  std::uint32_t ordinal_;
  nvml_api nvml_{};
  nvml::device device_ = nullptr;  ///< the whole card
  std::optional<unsigned> gpu_instance_;
  owned<nvml::gpm_request> request_;
  nanoseconds opened_at_ = 0, read_at_ = 0;
  vector<sample_record> records_;
};

BUSYTIME_END_DETAIL
