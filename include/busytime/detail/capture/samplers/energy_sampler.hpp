// Energy, the SM clock and throttling, from NVML.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "../../base/containers/vector.hpp"
#include "cards.hpp"
#include "nvml.hpp"
#include "sampler_base.hpp"

BUSYTIME_BEGIN_DETAIL

/// The energy counter rises in steps, and a sample runs from one step to another. Reading it takes
/// 5 ms of CPU time. So the instant power, which changes with it, is polled to find each step, and
/// while the power is steady, one reading serves several steps.
class energy_meter {
 public:
  static constexpr nanoseconds step = 100 * millisecond, poll = 2 * millisecond;

  energy_meter(const sampler_services& services, std::uint32_t device)
      : services_{services}, ordinal_{device} {
    const std::string why =
        is_mig_instance(services.driver, device)
            ? "a MIG instance has no energy counter, and the card's includes the other instances"
            : nvml_.open(services.driver, device, device_);
    if (!why.empty()) give_up(why);
    if (!failed_ && nvml_.get_max_clock(device_, nvml::sm_clock, &full_clock_) != nvml::success) {
      full_clock_ = 0;
    }
  }

  [[nodiscard]] bool is_starting() const { return !failed_ && stepped_at_ == 0 && !resting_; }

  /// Returns when it is to be called again.
  nanoseconds sample(bool hurry) {
    resting_ = false;
    is_awaited_ |= hurry;
    // Not if the counter has risen again, or may do so during the reading.
    if (!failed_ && is_awaited_ && !steps_.empty() && now() + 4 * poll < due_ &&
        instant_power() == power_) {
      read(now(), false);
    }
    if (failed_) return never;
    if (now() < due_) return due_;
    const nanoseconds time = now();
    const std::uint64_t power = instant_power();
    const std::uint64_t earlier = std::exchange(power_, power);
    const bool changed = power != earlier;
    // The counter shows a jump of the power up to a step later.
    if (power > earlier + earlier / 10 || earlier > power + power / 10) unsteady_steps_ = 2;
    const bool first_poll = std::exchange(polled_at_, time) == 0;
    if (changed && !first_poll && may_wait(power)) {
      end_step(time);
      read_at_ = time;
    } else if (read_at_ == 0 || (changed && !first_poll) || time - read_at_ > step + step / 4) {
      // The power may stay the same over a step, or be unknown.
      read(time, true);
    }
    return due_ = std::max(due_, time + poll);
  }

  void rest() {
    resting_ = true;
    read_at_ = stepped_at_ = polled_at_ = 0;
    steps_.clear();
    if (!failed_) services_.queue.deliver(sampler::energy, ordinal_, now());
  }

 private:
  static constexpr std::size_t steps_per_reading = 4;

  struct metered_step {
    nanoseconds start, end;
    std::uint64_t power;
    std::optional<unsigned> megahertz;
    std::optional<std::string_view> throttled_by;
  };

  [[nodiscard]] bool may_wait(std::uint64_t power) const {
    return stepped_at_ != 0 && power != 0 && !is_awaited_ && unsteady_steps_ == 0 &&
           steps_.size() + 1 < steps_per_reading;
  }

  std::uint64_t instant_power() const {
    nvml::field_value field{};
    field.id = nvml::instant_power;
    const bool known =
        nvml_.get_fields(device_, 1, &field) == nvml::success && field.outcome == nvml::success;
    return known ? low_half(field.value) : 0;
  }

  /// Between steps, it only settles those that have ended.
  void read(nanoseconds time, bool at_step) {
    unsigned long long millijoules = 0;
    if (const nvml::result error = nvml_.get_energy(device_, &millijoules);
        error != nvml::success) {
      return give_up(error == nvml::not_supported
                         ? "this GPU, or its virtual machine, has no energy counter"
                         : nvml_.failure("nvmlDeviceGetTotalEnergyConsumption", error));
    }
    const bool first = at_step && std::exchange(read_at_, time) == 0;
    const std::uint64_t before = std::exchange(millijoules_, millijoules);
    if (first) changed_at_ = time;
    if (first || millijoules == before) {
      if (!at_step) is_awaited_ = false;
      if (time - changed_at_ > 2 * second) give_up("NVML's energy counter stands still");
      return;
    }
    const bool is_first_step = stepped_at_ == 0;
    if (at_step) end_step(time);
    // It falls when the driver is reloaded.
    if (!is_first_step && millijoules > before) add_samples(1000 * (millijoules - before));
    if (is_first_step) services_.queue.deliver(sampler::energy, ordinal_, time);
    steps_.clear();
    changed_at_ = time;
    is_awaited_ = false;
    if (unsteady_steps_ > 0) --unsteady_steps_;
  }

  void end_step(nanoseconds time) {
    metered_step& ended = steps_.emplace_back(metered_step{stepped_at_, time, power_, {}, {}});
    if (unsigned clock = 0; nvml_.get_clock(device_, nvml::sm_clock, &clock) == nvml::success) {
      ended.megahertz = clock;
    }
    if (unsigned long long events = 0; nvml_.get_clock_events(device_, &events) == nvml::success) {
      ended.throttled_by = cause_of_throttling(events);
    }
    stepped_at_ = time;
    polled_at_ = 0;
    due_ = time + step - 4 * poll;
  }

  void add_samples(std::uint64_t microjoules) {
    constexpr std::uint64_t megahertz = 1000000;
    const auto expected = [](const metered_step& of) {  // milliwatts times milliseconds
      return static_cast<double>(of.power) * static_cast<double>(of.end - of.start) / 1e6;
    };
    double all = 0;
    for (const metered_step& each : steps_) all += expected(each);
    // A jump's step gets what the steady ones leave.
    const double scale =
        unsteady_steps_ == 0 && all > 0 ? static_cast<double>(microjoules) / all : 1;
    std::uint64_t left = microjoules;
    for (const metered_step& each : steps_) {
      const auto add = [&](counter what, std::uint64_t value, std::uint32_t text = 0) {
        records_.push_back({each.start, each.end, value, ordinal_, text, what});
      };
      const double share = scale * expected(each);
      const std::uint64_t part =
          &each == &steps_.back() ? left : std::min(static_cast<std::uint64_t>(share), left);
      left -= part;
      add(counter::energy, part);
      if (each.megahertz) add(counter::clock, *each.megahertz * megahertz);
      if (full_clock_ != 0) add(counter::full_clock, full_clock_ * megahertz);
      if (!each.throttled_by) continue;
      const auto length = static_cast<std::uint64_t>(each.end - each.start);
      add(counter::throttled, each.throttled_by->empty() ? 0 : length,
          services_.defined.text(*each.throttled_by));
    }
    services_.queue.add(records_);
  }

  /// Idleness, and clocks that an administrator has set, are not throttling.
  static std::string_view cause_of_throttling(std::uint64_t events) {
    if ((events & (nvml::software_thermal | nvml::hardware_thermal)) != 0) return "temperature";
    if ((events & (nvml::power_cap | nvml::power_brake)) != 0) return "power";
    if ((events & nvml::hardware_slowdown) != 0) return "hardware slowdown";
    if ((events & nvml::board_limit) != 0) return "board limit";
    return (events & nvml::reliability) != 0 ? "reliability limit" : "";
  }

  void give_up(const std::string& why) {
    failed_ = true;
    services_.queue.give_up(sampler::energy, ordinal_, why);
  }

  const sampler_services& services_;
  std::uint32_t ordinal_;
  nvml_api nvml_{};
  nvml::device device_ = nullptr;
  unsigned full_clock_ = 0, unsteady_steps_ = 0;
  std::uint64_t millijoules_ = 0, power_ = 0;
  nanoseconds due_ = 0, polled_at_ = 0, read_at_ = 0, changed_at_ = 0, stepped_at_ = 0;
  bool failed_ = false, resting_ = false, is_awaited_ = false;
  vector<metered_step> steps_;  ///< since the last reading
  vector<sample_record> records_;
};

class energy_sampler final : public sampler_base {
 public:
  explicit energy_sampler(const sampler_services& services) : services_{services} {}

  nanoseconds sample(const sampling_round& round) override {
    for (const std::uint32_t device : round.new_devices) meters_.emplace_back(services_, device);
    // A meter loses a step when it starts again, so it runs on through a short pause.
    if (!round.paused) active_at_ = now();
    const bool rests = now() - active_at_ > second;
    nanoseconds due = now() + energy_meter::step;
    for (energy_meter& meter : meters_) {
      rests ? meter.rest()
            : static_cast<void>(due = std::min(due, meter.sample(round.hurry || round.paused)));
    }
    return std::max<nanoseconds>(due - now(), 0);
  }

  [[nodiscard]] bool is_starting() const override {
    return std::any_of(meters_.begin(), meters_.end(),
                       [](const energy_meter& meter) { return meter.is_starting(); });
  }

 private:
  const sampler_services& services_;
  vector<energy_meter> meters_;
  nanoseconds active_at_ = -never / 2;
};

BUSYTIME_END_DETAIL
