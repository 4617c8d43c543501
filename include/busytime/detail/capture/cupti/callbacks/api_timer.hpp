// Times the program's CUDA API calls, for `options::api`.
#pragma once

#include "../../definitions.hpp"
#include "../../threads/thread_state.hpp"
#include "../library/cupti_abi.hpp"
#include "api_calls.hpp"

BUSYTIME_BEGIN_DETAIL

class api_timer {
 public:
  void switch_on(definitions& defined) {
    context_creation_ = defined.text("context creation");
    module_loading_ = defined.text("module loading");
    on_ = true;
  }

  /// The exit of the call in which CUPTI was finalised was never reported.
  static void on_restart() { ++restarts; }

  [[nodiscard]] bool is_on() const { return on_; }

  static void on_runtime_call(thread_state& me, const call_profile& profile,
                              const cupti::api_call& call) {
    const tick time = quick_stamp();
    forget_lost_calls();
    if (call.is_exit == 0) {
      if (own.depth++ == 0) own.startup_until = time;
    } else if (own.depth > 0 && --own.depth == 0) {
      write(me, time, own.startup_until, profile.name, 0);
    }
  }

  /// Inside a runtime call, everything up to the last sign of start-up counts as start-up.
  void after_driver_call(thread_state& me, const call_profile& profile, tick began) const {
    const tick time = quick_stamp();
    forget_lost_calls();
    if (me.call.made_context || me.call.loaded_module) {
      const tick since = own.depth > 0 ? std::exchange(own.startup_until, time) : began;
      write(me, time, since, me.call.made_context ? context_creation_ : module_loading_,
            api_note::startup);
    } else if (own.depth == 0 && profile.role != call_role::quiet) {
      write(me, time, began, profile.name, 0);
    }
  }

 private:
  /// A thread's current call of the runtime, which may make others.
  struct runtime_call {
    std::uint32_t depth;
    tick startup_until;
    std::uint32_t restarts;
  };
  static inline thread_local runtime_call own{};
  static inline std::atomic<std::uint32_t> restarts{0};

  static void forget_lost_calls() {
    const std::uint32_t so_far = restarts.load(std::memory_order_relaxed);
    if (std::exchange(own.restarts, so_far) != so_far) own.depth = 0;
  }

  static void write(thread_state& me, tick time, tick began, std::uint32_t name,
                    std::uint8_t flags) {
    me.write(time, api_note{time - began, name, flags});
  }

  bool on_ = false;
  std::uint32_t context_creation_ = 0, module_loading_ = 0;
};

BUSYTIME_END_DETAIL
