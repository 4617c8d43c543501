// Numbers the kernels' names. Once a module has been unloaded, CUPTI may put the name of one of its
// kernels into the records of a later kernel, so from then on names are taken at the launch.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "../../../base/containers/recent_map.hpp"
#include "../../../base/containers/text_index.hpp"
#include "../../diagnostics.hpp"
#include "../../period_quota.hpp"

BUSYTIME_BEGIN_DETAIL

/// Safe on any thread.
class kernel_names {
 public:
  explicit kernel_names(diagnostics& log) : log_{log} {}

  /// Past the limit, the number of "(overflow)".
  std::uint32_t number_of(const char* text) {
    const std::string_view name =
        std::string_view{text != nullptr ? text : "(unnamed)"}.substr(0, limit::kernel_name_length);
    const lock held{mutex_};
    if (const std::uint32_t known = names_.find(name); known != none) return known;
    if (!quota_.has_room()) {
      log_.warn_of_limit(warned_, limit::kernel_names, "kernel names");
      return names_.add(overflow_name);
    }
    quota_.take();
    return names_.add(name);
  }

  [[nodiscard]] std::string text_of(std::uint32_t number) const {
    const lock held{mutex_};
    return names_[number];
  }

  void reset() {
    quota_.reset();
    warned_ = false;
  }

  void on_module_unloaded() {
    const lock held{mutex_};
    if (by_correlation_ == nullptr) by_correlation_ = new slot[kept]{};
  }

  [[nodiscard]] bool records_may_be_stale() const {
    return by_correlation_.load(std::memory_order_acquire) != nullptr;
  }

  // The rest is for when records may be stale.

  void name_launch(std::uint32_t correlation, const char* text) {
    slot_of(correlation) = pair_key(correlation, number_of(text));
  }

  void name_node(std::uint64_t node, const char* text) {
    const std::uint32_t number = number_of(text);
    const lock held{mutex_};
    by_node_.set(node, number);
  }

  void copy_node(std::uint64_t node, std::uint64_t original) {
    const lock held{mutex_};
    if (const std::uint32_t number = name_of_node(original); number != none)
      by_node_.set(node, number);
  }

  /// A node of the graph may now run another kernel, so its records have to be trusted.
  void forget_graph(std::uint32_t graph) {
    const lock held{mutex_};
    edited_graphs_.set(graph, 0);
  }

  /// Any graph may have been edited while CUPTI was gone.
  void forget_graphs() {
    const lock held{mutex_};
    by_node_ = recent_map{kept / 4};
  }

  /// `none` if the name was not taken, or too long ago.
  [[nodiscard]] std::uint32_t find(std::uint32_t correlation, std::uint64_t node) const {
    if (node == 0) {
      const std::uint64_t entry = slot_of(correlation);
      return entry != 0 && high_half(entry) == correlation ? low_half(entry) : none;
    }
    const lock held{mutex_};
    return name_of_node(node);
  }

 private:
  static constexpr std::size_t kept = 1U << 18U;
  using slot = std::atomic<std::uint64_t>;

  [[nodiscard]] slot& slot_of(std::uint32_t correlation) const {
    return by_correlation_.load()[correlation % kept];
  }

  [[nodiscard]] std::uint32_t name_of_node(std::uint64_t node) const {
    return edited_graphs_.get(high_half(node)) == none ? by_node_.get(node) : none;
  }

  diagnostics& log_;
  mutable mutex mutex_{lock_rank::table};
  text_index names_;
  period_quota quota_{limit::kernel_names};
  std::atomic<bool> warned_{false};
  std::atomic<slot*> by_correlation_{nullptr};
  recent_map by_node_{kept / 4}, edited_graphs_{kept / 4};
};

BUSYTIME_END_DETAIL
