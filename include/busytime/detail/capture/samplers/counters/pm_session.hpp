// CUPTI's PM sampling of one device.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "../../../base/containers/vector.hpp"
#include "../../cupti/activity/cupti_clock.hpp"
#include "../cards.hpp"
#include "../sampler_base.hpp"
#include "pm_configuration.hpp"

BUSYTIME_BEGIN_DETAIL

/// After a function has returned false, `why` tells the reason.
class pm_session {
 public:
  pm_session(const sampler_services& services, std::uint32_t device, nanoseconds interval)
      : services_{services}, device_{device}, interval_{interval} {}

  bool open() {
    if (!api_.bind(services_.cupti.file)) return refuse("PM sampling needs CUPTI 12.6 or later");
    if (is_mig_instance(services_.driver, device_)) {
      return refuse("PM sampling reads the whole card, and this device is a MIG instance");
    }
    if (services_.cupti.version < first_for_several_gpus && !has_single_card(services_.driver)) {
      return refuse(
          "on a machine with several GPUs, PM sampling needs CUPTI 12.8 or later, as earlier "
          "releases can read the wrong one");
    }
    pm::initialize nothing;
    pm::chip_name chip;
    chip.device = device_;
    if (!failure_.check("cuptiProfilerInitialize", api_.initialize(&nothing)) ||
        !failure_.check("cuptiDeviceGetChipName", api_.get_chip_name(&chip))) {
      return false;
    }
    family_ = pm::family_of(chip.name);
    if (family_ == nullptr) {
      return refuse(concat({"busytime has no metric names for the chip ", chip.name,
                            ": it knows Ampere, Ada, Hopper and Blackwell"}));
    }
    return configuration_.create(api_, chip.name, pm::metrics_of(*family_, services_.cupti.version),
                                 failure_) &&
           enable();
  }

  /// Takes the device's counters.
  bool enable() {
    constexpr std::size_t hardware_bytes = std::size_t{32} << 20U;
    pm::enable enabled;
    enabled.device = device_;
    if (!failure_.check("cuptiPmSamplingEnable", api_.enable(&enabled))) return false;
    sampler_.handle = enabled.sampler;
    pm::configure settings;
    settings.sampler = sampler_.handle;
    settings.bytes = configuration_.image.size();
    settings.config = configuration_.image.data();
    settings.hardware_bytes = hardware_bytes;
    // The system clock runs near 1 GHz, and each sample brings its own times.
    settings.interval = static_cast<std::uint64_t>(interval_);
    settings.mode = family_->mode;
    pm::data_size size;
    size.sampler = sampler_.handle;
    size.names = configuration_.names.data();
    size.count = configuration_.names.size();
    size.samples = samples_per_image;
    if (!failure_.check("cuptiPmSamplingSetConfig", api_.configure(&settings)) ||
        !failure_.check("cuptiPmSamplingGetCounterDataSize", api_.get_data_size(&size))) {
      return false;
    }
    data_.resize(size.bytes);
    return clear_data();
  }

  /// Leaves the counters to other tools.
  void disable() {
    if (sampler_.handle == nullptr) return;
    set_running(false);
    api_.disable(&sampler_);
    sampler_.handle = nullptr;
  }

  bool set_running(bool running) {
    if (std::exchange(running_, running) == running) return true;
    if (!running) return failure_.check("cuptiPmSamplingStop", api_.stop(&sampler_));
    skips_next_ = true;
    return failure_.check("cuptiPmSamplingStart", api_.start(&sampler_));
  }

  /// Queues the samples that the GPU has finished, up to a limit.
  bool read() {
    constexpr int most_images = 4;
    is_behind_ = running_;
    for (int image = 0; is_behind_ && image < most_images; ++image) {
      if (!read_image()) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_behind() const { return is_behind_; }
  [[nodiscard]] bool has_overflowed() const { return failure_.error == pm::out_of_memory; }
  [[nodiscard]] bool has_evaluated() const { return last_end_ != 0; }

  [[nodiscard]] std::string why() const {
    if (failure_.call == nullptr) return refusal_;
    std::string error = services_.cupti.describe(failure_.call, failure_.error);
    if (failure_.error == pm::no_rights || failure_.error == pm::no_rights_in_guest) {
      return "this user may not read the GPU's counters: run as root, with CAP_SYS_ADMIN in a "
             "container, or load the driver with NVreg_RestrictProfilingToAdminUsers=0 (" +
             error + ')';
    }
    if (failure_.error == pm::hardware_busy) {
      return "another process has the GPU's counters: end the profiler, or pause DCGM with "
             "\"dcgmi profile --pause\" (" +
             error + ')';
    }
    return error;
  }

 private:
  static constexpr std::uint32_t samples_per_image = 128;
  static constexpr std::uint32_t first_for_several_gpus = 26;  ///< CUPTI 12.8

  bool refuse(std::string why) {
    refusal_ = std::move(why);
    return false;
  }

  bool clear_data() {
    pm::image image = pm::image_of(sampler_.handle, data_);
    return failure_.check("cuptiPmSamplingCounterDataImageInitialize", api_.clear_data(&image));
  }

  bool read_image() {
    pm::decode decoded;
    decoded.sampler = sampler_.handle;
    decoded.data = data_.data();
    decoded.bytes = data_.size();
    pm::data_info info;
    info.data = data_.data();
    info.bytes = data_.size();
    bool stepped = false;
    const cupti::result outcome = api_.decode(&decoded);
    if (!failure_.check("cuptiPmSamplingDecodeData",
                        decoded.overflow != 0 ? pm::out_of_memory : outcome) ||
        !failure_.check("cuptiPmSamplingGetCounterDataInfo", api_.get_data_info(&info)) ||
        !failure_.check("cuptiGetTimestamp", clock_.measure(services_.cupti, stepped))) {
      return false;
    }
    is_behind_ = decoded.stop_reason == pm::image_is_full;
    if (info.completed == 0) return true;
    records_.clear();
    for (std::size_t index = 0; index < info.completed; ++index) {
      if (!std::exchange(skips_next_, false) && !evaluate(index)) return false;
    }
    services_.queue.add(records_);
    return clear_data();
  }

  bool evaluate(std::size_t index) {
    pm::sample_info times;
    times.sampler = sampler_.handle;
    times.data = data_.data();
    times.bytes = data_.size();
    times.index = index;
    std::array<double, counter_words.size()> values{};
    pm::evaluate request;
    request.host = configuration_.host;
    request.data = data_.data();
    request.bytes = data_.size();
    request.index = index;
    request.names = configuration_.names.data();
    request.count = configuration_.names.size();
    request.values = values.data();
    if (!failure_.check("cuptiPmSamplingCounterDataGetSampleInfo", api_.get_sample_info(&times)) ||
        !failure_.check("cuptiProfilerHostEvaluateToGpuValues", api_.evaluate(&request))) {
      return false;
    }
    const bool follows = times.start == std::exchange(last_timestamp_, times.end);
    const nanoseconds ahead = clock_.offset() + clock_.drift();
    const nanoseconds start =
        follows ? last_end_ : std::max(static_cast<nanoseconds>(times.start) - ahead, last_end_);
    const nanoseconds end = static_cast<nanoseconds>(times.end) - ahead;
    if (end <= start) return true;
    last_end_ = end;
    for (std::size_t i = 0; i < request.count; ++i) {
      const pm::metric& metric = configuration_.metrics[i];
      const double value = values[i] * metric.scale;
      if (!(value >= 0 && value < 1e18)) continue;  // not a number, if it was not collected
      records_.push_back({start, end, static_cast<std::uint64_t>(value), device_, 0, metric.what});
    }
    return true;
  }

  const sampler_services& services_;
  std::uint32_t device_;
  nanoseconds interval_;
  pm_api api_{};
  const pm::chip_family* family_ = nullptr;
  pm_configuration configuration_;
  pm::object sampler_;
  cupti_clock clock_;
  vector<std::uint8_t> data_;
  vector<sample_record> records_;
  pm_failure failure_;
  std::string refusal_;
  std::uint64_t last_timestamp_ = 0;
  nanoseconds last_end_ = 0;
  bool running_ = false, is_behind_ = false;
  bool skips_next_ = false;  ///< the first sample after a start holds stale counts
};

BUSYTIME_END_DETAIL
