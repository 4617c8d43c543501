// The way of CUPTI's callbacks and buffers to a guest: another client of CUPTI in the process,
// which is served through our subscription.
#pragma once

#include <array>
#include <atomic>

#include "../../abi/table.hpp"
#include "../../os/clock.hpp"
#include "../threads/thread_registry.hpp"
#include "library/cupti_api.hpp"

BUSYTIME_BEGIN_DETAIL

class guest_link {
 public:
  enum client : std::uint8_t { ours = 1, guest = 2 };

  /// What CUPTI is to call, once `before_subscription` has been told of ours.
  static void on_callback(void* self, cupti::domain domain, std::uint32_t id, const void* data) {
    const auto& link = *static_cast<guest_link*>(self);
    if (domain >= domains || id >= ids) return;
    const unsigned clients = link.clients_[domain * ids + id].load(std::memory_order_relaxed);
    if (clients == ours) return link.callback_(link.argument_, domain, id, data);
    // Ours is the nearer to the call, as it may keep flushes out until the call has ended.
    const bool is_entry =
        domain == cupti::driver_api && static_cast<const cupti::api_call*>(data)->is_exit == 0;
    if (is_entry) link.tell_guest(clients, domain, id, data);
    if ((clients & ours) != 0) link.callback_(link.argument_, domain, id, data);
    if (!is_entry) link.tell_guest(clients, domain, id, data);
  }

  void before_subscription(cupti::callback callback, void* argument) {
    callback_ = callback;
    argument_ = argument;
    for (std::atomic<std::uint8_t>& each : clients_) each.store(0, std::memory_order_relaxed);
  }

  void end_subscription(const cupti_api& api) {
    if (is_subscribed.exchange(false)) api.unsubscribe(subscriber);
  }

  /// CUPTI makes the callback while either client wants it.
  cupti::result switch_callback(const cupti_api& api, client who, cupti::domain domain,
                                std::uint32_t id, bool on) {
    if (domain >= domains || id >= ids) return cupti::invalid_parameter;
    std::atomic<std::uint8_t>& clients = clients_[domain * ids + id];
    const unsigned before =
        on ? clients.fetch_or(who) : clients.fetch_and(static_cast<std::uint8_t>(~who));
    if (who == guest && (before & ours) != 0) return cupti::success;
    return api.enable_callback(on ? 1 : 0, subscriber, domain, id);
  }

  void arrive(const abi::guest* hooks) {
    left_at_ = never;
    hooks_ = hooks;
  }

  void leave() {
    hooks_ = nullptr;
    left_at_ = now();
  }

  [[nodiscard]] bool is_here() const { return hooks_.load(std::memory_order_relaxed) != nullptr; }

  /// A buffer that was given to CUPTI before this may hold records of the guest's kinds.
  [[nodiscard]] nanoseconds left_at() const { return left_at_; }

  void show(std::uint8_t* buffer, std::size_t used) const {
    if (const abi::guest* hooks = hooks_) hooks->on_buffer(hooks->self, buffer, used);
  }

  void* subscriber = nullptr;  ///< the latest
  std::atomic<bool> is_subscribed{false};

 private:
  static constexpr std::uint32_t domains = cupti::callback_domains, ids = cupti::callback_ids;

  void tell_guest(unsigned clients, cupti::domain domain, std::uint32_t id,
                  const void* data) const {
    const abi::guest* hooks = hooks_;
    if (hooks == nullptr || (clients & guest) == 0) return;
    if (this_thread != nullptr && this_thread->in_own_call) return;
    hooks->on_callback(hooks->self, domain, id, data);
  }

  cupti::callback callback_ = nullptr;
  void* argument_ = nullptr;
  std::atomic<const abi::guest*> hooks_{nullptr};
  std::atomic<nanoseconds> left_at_{0};
  std::array<std::atomic<std::uint8_t>, std::size_t{domains} * ids> clients_{};
};

/// There is one, as there is one subscription.
inline guest_link guests;

BUSYTIME_END_DETAIL
