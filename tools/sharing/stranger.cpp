#include "stranger.hpp"

#include <busytime/detail/os/file.hpp>

#include "real_cupti.hpp"

namespace sharing {
namespace {

const busytime::abi::guest_table* guests = nullptr;
real_cupti real;
std::atomic<bool> is_aside{false}, has_set_clock{false};

bool step_aside() {
  if (is_aside || (is_aside = guests->step_aside("torch.profiler"))) return true;
  busytime::detail::complain(
      "this build of torch.profiler can't share CUPTI, and busytime could not leave it now; set "
      "BUSYTIME=events for a run that is to be profiled");
  return false;
}

/// Under the V2 interface it may get in beside busytime.
template <call Which, class... Arguments>
result subscribe(Arguments... arguments) {
  const result outcome = real(Which, arguments...);
  return outcome == cupti::another_subscriber && step_aside() ? real(Which, arguments...) : outcome;
}

/// This needs no subscription, and would take busytime's records.
result register_buffers(cupti::request_buffer request, cupti::complete_buffer complete) {
  return step_aside() ? real(call::register_buffers, request, complete) : cupti::another_subscriber;
}

/// A clock can't be removed, and busytime can't read times from it.
result register_clock(clock given) {
  if (!step_aside()) return cupti::another_subscriber;
  has_set_clock = true;
  return real(call::register_clock, given);
}

result unsubscribe(void* handle) {
  const result outcome = real(call::unsubscribe, handle);
  if (!has_set_clock && is_aside.exchange(false)) guests->come_back();
  return outcome;
}

void* replacement_of(std::string_view name) {
  if (is_call<call::subscribe>(name)) {
    return reinterpret_cast<void*>(subscribe<call::subscribe, void**, cupti::callback, void*>);
  }
  if (is_call<call::subscribe_v2>(name)) {
    return reinterpret_cast<void*>(
        subscribe<call::subscribe_v2, void**, cupti::callback, void*, void*>);
  }
  if (is_call<call::register_buffers>(name)) return reinterpret_cast<void*>(register_buffers);
  if (is_call<call::register_clock>(name)) return reinterpret_cast<void*>(register_clock);
  return is_call<call::unsubscribe>(name) ? reinterpret_cast<void*>(unsubscribe) : nullptr;
}

}  // namespace

void make_way_for(const busytime::detail::loaded_module& module, void* handle,
                  const busytime::abi::table& engine) {
  guests = engine.guests;
  real.bind(handle);
  module.redirect_calls(replacement_of);
}

}  // namespace sharing
