// The profiles of all API calls that this CUPTI knows, by callback id.
#pragma once

#include <array>

#include "../../definitions.hpp"
#include "../library/cupti_api.hpp"
#include "api_calls.hpp"

BUSYTIME_BEGIN_DETAIL

/// Which of the runtime's calls are timed.
enum class timed_calls : std::uint8_t { no_calls, all_but_trivial, all };

struct call_table {
  static constexpr std::uint32_t size = 2048;

  /// Fails if CUPTI withholds the name of a call that exists, which could be one that launches.
  [[nodiscard]] cupti::result learn(const cupti_api& api, definitions& defined, timed_calls timed) {
    for (std::uint32_t id = 1; id < size; ++id) {
      const char* name = nullptr;
      const cupti::result named = api.get_callback_name(cupti::driver_api, id, &name);
      if (named != cupti::success && named != cupti::invalid_parameter) return named;
      if (named == cupti::success && starts_with(name, "cu")) {
        driver[id] = profile_of(name);
        driver[id].name = defined.text(plain_name(name));
        driver[id].familiar_name = defined.text(runtime_name(plain_name(name)));
        names[id] = name;
      }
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
      if (driver[id].flags != 0 && contains(names[id], part)) driver[id].flags |= flag::unrecorded;
    }
  }

  std::array<call_profile, size> driver{}, runtime{};
  std::array<std::string_view, size> names{};  ///< of the driver's; constants of CUPTI's
};

BUSYTIME_END_DETAIL
