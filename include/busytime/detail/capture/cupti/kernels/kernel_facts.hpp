// What callbacks learn about kernels that their records do not tell, or not rightly.
#pragma once

#include <atomic>

#include "../library/cupti_api.hpp"
#include "device_launches.hpp"
#include "kernel_names.hpp"

BUSYTIME_BEGIN_DETAIL

/// How many SMs each context has, and on which device it is. Safe on any thread.
class context_table {
 public:
  void set(std::uint32_t context, std::uint32_t multiprocessors) {
    const lock held{mutex_};
    multiprocessors_.set(context, multiprocessors);
  }

  /// `none` if unknown.
  [[nodiscard]] std::uint32_t multiprocessors_of(std::uint32_t context) const {
    const lock held{mutex_};
    return multiprocessors_.get(context);
  }

  void set_device(const cupti_api& api, cu::context context) {
    std::uint32_t id = 0, device = 0;
    if (api.get_context_id(context, &id) != cupti::success ||
        api.get_device_id(context, &device) != cupti::success)
      return;
    const lock held{mutex_};
    has_several_devices = has_several_devices || (last_device_ != none && last_device_ != device);
    devices_.set(id, last_device_ = device);
  }

  /// One that was never seen is most likely the parent of a green context that was.
  [[nodiscard]] std::uint32_t device_of(std::uint32_t context) const {
    const lock held{mutex_};
    const std::uint32_t device = devices_.get(context);
    return device != none ? device : last_device_ != none ? last_device_ : 0;
  }

  std::atomic<bool> has_several_devices{false};

 private:
  mutable mutex mutex_{lock_rank::leaf};
  recent_map multiprocessors_{1024}, devices_{1024};
  std::uint32_t last_device_ = none;
};

struct kernel_facts {
  kernel_facts(const driver_api& driver, diagnostics& log) : names{log}, device_launches{driver} {}

  kernel_names names;
  device_launch_table device_launches;
  context_table contexts;
};

BUSYTIME_END_DETAIL
