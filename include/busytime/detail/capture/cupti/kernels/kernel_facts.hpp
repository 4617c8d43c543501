// What callbacks learn about kernels that their records do not tell, or not rightly.
#pragma once

#include "device_launches.hpp"
#include "kernel_names.hpp"

BUSYTIME_BEGIN_DETAIL

/// How many SMs each context has. Safe on any thread.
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

 private:
  mutable mutex mutex_{lock_rank::leaf};
  recent_map multiprocessors_{1024};
};

struct kernel_facts {
  kernel_facts(const driver_api& driver, diagnostics& log) : names{log}, device_launches{driver} {}

  kernel_names names;
  device_launch_table device_launches;
  context_table contexts;
};

BUSYTIME_END_DETAIL
