// The kernels that can launch other kernels or graphs from the device.
#pragma once

#include <atomic>
#include <string_view>

#include "../../../base/containers.hpp"
#include "../../../base/limits.hpp"
#include "../../../base/mutex.hpp"
#include "../../driver.hpp"
#include "cubin.hpp"

BUSYTIME_BEGIN_DETAIL

/// Safe on any thread.
class device_launch_table {
 public:
  explicit device_launch_table(const driver_api& driver) : driver_{driver} {}

  void on_module_loaded(std::string_view bytes) {
    cubin{bytes}.find_device_launches([this](std::string_view name, bool launches) {
      const lock held{mutex_};
      set(name, launches);
    });
  }

  /// Whether `examine` is to be called for this kernel, which is true once per handle.
  bool is_new(void* function) {
    if (!missed_modules.load(std::memory_order_relaxed)) return false;
    const std::size_t home = cu::number_of(function) * golden_ratio >> 50U;
    for (std::size_t i = 0; i < 16; ++i) {
      std::atomic<void*>& slot = examined_[(home + i) % std::size(examined_)];
      void* known = slot.load(std::memory_order_relaxed);
      if (known == nullptr && slot.compare_exchange_strong(known, function)) return true;
      if (known == function) break;
    }
    return false;
  }

  /// The cubin of a module that was loaded before tracing began can't be had. All its kernels are
  /// taken to launch if the device runtime is linked into it. Comes after the kernel's launch.
  void examine(void* function, std::string_view name) {
    if (driver_.get_function_module == nullptr || driver_.get_kernel_function == nullptr) return;
    void* module = nullptr;
    // The handle may be a CUfunction or a CUkernel.
    if (driver_.get_function_module(&module, function) != cu::success &&
        (driver_.get_kernel_function(&function, function) != cu::success ||
         driver_.get_function_module(&module, function) != cu::success)) {
      return;
    }
    std::size_t size = 0;
    if (driver_.get_module_global(nullptr, &size, module, "__CNPRT_VERSION_NUMBER__") !=
        cu::success)
      return;
    const lock held{mutex_};
    if (index_of(name) == none) set(name, true);
  }

  /// Changes whenever `launches` may answer differently; 0 while it is false for all.
  [[nodiscard]] std::uint32_t generation() const { return generation_; }

  [[nodiscard]] bool launches(std::string_view name) const {
    const lock held{mutex_};
    return index_of(name) != none && launches_[index_of(name)];
  }

  std::atomic<bool> missed_modules{false};  ///< a context is older than the subscription

 private:
  [[nodiscard]] std::uint32_t index_of(std::string_view name) const {
    return names_.find(name.substr(0, limit::kernel_name_length));
  }

  void set(std::string_view name, bool launches) {
    if (!launches && names_.size() >= limit::kernel_names) return;
    launches_.resize(names_.size() + 1);
    const std::uint32_t index = names_.add(name.substr(0, limit::kernel_name_length));
    launches_[index] = launches_[index] || launches;
    ++generation_;
  }

  const driver_api& driver_;
  mutable mutex mutex_{lock_rank::leaf};
  text_index names_;
  vector<bool> launches_;
  std::atomic<std::uint32_t> generation_{0};
  std::atomic<void*> examined_[1U << 14U]{};
};

BUSYTIME_END_DETAIL
