// The profiles of all API calls that this CUPTI knows, by callback id.
#pragma once

#include "../../definitions.hpp"
#include "../library/cupti_api.hpp"
#include "api_calls.hpp"

BUSYTIME_BEGIN_DETAIL

/// Which of the runtime's calls are timed.
enum class timed_calls : std::uint8_t { no_calls, all_but_trivial, all };

struct call_table {
  static constexpr std::uint32_t size = 2048;

  /// Fails if CUPTI withholds the name of a call that exists, which could be one that launches.
  [[nodiscard]] cupti::result learn_driver_calls(const cupti_api& api) {
    for (std::uint32_t id = 1; id < size; ++id) {
      const char* name = nullptr;
      const cupti::result named = api.get_callback_name(cupti::driver_api, id, &name);
      if (named != cupti::success && named != cupti::invalid_parameter) return named;
      if (named != cupti::success || !starts_with(name, "cu")) continue;
      driver[id] = profile_of(name);
      names[id] = name;
    }
    return cupti::success;
  }

  /// The same, with the texts for reports and the runtime's calls.
  [[nodiscard]] cupti::result learn(const cupti_api& api, definitions& defined, timed_calls timed) {
    if (const cupti::result named = learn_driver_calls(api); named != cupti::success) return named;
    for (std::uint32_t id = 1; id < size; ++id) {
      if (!names[id].empty()) {
        driver[id].name = defined.text(plain_name(names[id]));
        driver[id].familiar_name = defined.text(runtime_name(plain_name(names[id])));
      }
      const char* name = nullptr;
      if (timed != timed_calls::no_calls &&
          api.get_callback_name(cupti::runtime_api, id, &name) == cupti::success &&
          contains(name, "cuda") && (timed == timed_calls::all || !is_trivial(plain_name(name)))) {
        runtime[id].exists = true;
        runtime[id].name = defined.text(plain_name(name));
      }
    }
    return cupti::success;
  }

  /// Marks the work of the driver calls whose names hold `part` as having no records.
  void mark_unrecorded(std::string_view part) {
    for (std::uint32_t id = 1; id < size; ++id) {
      if (driver[id].flags != 0 && contains(names[id], part))
        driver[id].flags |= enter_note::unrecorded;
    }
  }

  call_profile driver[size]{}, runtime[size]{};
  std::string_view names[size]{};  ///< of the driver's; constants of CUPTI's
};

BUSYTIME_END_DETAIL
