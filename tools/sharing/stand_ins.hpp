// Plain functions, with CUPTI's signatures, that lead to a guest.
#pragma once

#include <array>
#include <string_view>

#include "guest.hpp"

namespace sharing {

enum class profiler : u8 { kineto, xla };

/// Each is made before its profiler's calls are redirected, and never destroyed.
template <profiler Who>
inline guest* guest_of = nullptr;

template <profiler Who, call Which, auto Member>
struct stand_in;

template <profiler Who, call Which, class... Arguments, result (guest::*Member)(Arguments...)>
struct stand_in<Who, Which, Member> {
  static result function(Arguments... arguments) {
    guest& served = *guest_of<Who>;
    const result answer = (served.*Member)(arguments...);
    return answer == guest::pass_on ? served.real(Which, arguments...) : answer;
  }
};

template <profiler Who, call Which, auto Member>
void* if_named(std::string_view name) {
  if (!is_call<Which>(name)) return nullptr;
  return reinterpret_cast<void*>(&stand_in<Who, Which, Member>::function);
}

/// Null for a function that is left alone.
template <profiler Who>
void* stand_in_for(std::string_view name) {
  static constexpr std::array<void* (*)(std::string_view), call_names.size()> all{
      if_named<Who, call::subscribe, &guest::subscribe>,
      if_named<Who, call::subscribe_v2, &guest::subscribe_v2>,
      if_named<Who, call::unsubscribe, &guest::unsubscribe>,
      if_named<Who, call::enable_callback, &guest::enable_callback>,
      if_named<Who, call::enable_domain, &guest::enable_domain>,
      if_named<Who, call::finalize, &guest::finalize>,
      if_named<Who, call::get_timestamp, &guest::get_timestamp>,
      if_named<Who, call::register_clock, &guest::register_clock>,
      if_named<Who, call::register_buffers, &guest::register_buffers>,
      if_named<Who, call::enable, &guest::enable>,
      if_named<Who, call::disable, &guest::disable>,
      if_named<Who, call::flush, &guest::flush>,
      if_named<Who, call::set_flush_period, &guest::ignore<u32>>,
      if_named<Who, call::next_record, &guest::next_record>,
      if_named<Who, call::get_dropped, &guest::get_dropped>,
      if_named<Who, call::set_attribute, &guest::ignore<u32, std::size_t*, void*>>,
      if_named<Who, call::set_thread_id_type, &guest::set_thread_id_type>,
      if_named<Who, call::enable_event_times, &guest::enable_event_times>,
      if_named<Who, call::enable_driver_call, &guest::in_stay<u32, u8>>,
      if_named<Who, call::enable_runtime_call, &guest::in_stay<u32, u8>>,
      if_named<Who, call::push_correlation, &guest::in_stay<u32, u64>>,
      if_named<Who, call::pop_correlation, &guest::in_stay<u32, u64*>>,
  };
  if (name.substr(0, 5) != "cupti") return nullptr;
  for (const auto each : all) {
    if (void* found = each(name)) return found;
  }
  return nullptr;
}

}  // namespace sharing
