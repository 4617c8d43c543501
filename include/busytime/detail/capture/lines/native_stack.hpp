// The stack of compiled code: a thread's own, and from that what it does later.
#pragma once

#include <unwind.h>
#include <algorithm>
#include <cstdint>

#include "../../base/containers/vector.hpp"
#include "../../os/memory_reader.hpp"

BUSYTIME_BEGIN_DETAIL

struct native_frame {
  std::uintptr_t address;   ///< to which its call returns
  std::uintptr_t function;  ///< where its code begins
  std::uintptr_t slot;      ///< where that address is stored, on x86-64
};

/// Innermost first.
using native_stack = vector<native_frame>;

inline void take_native_stack(native_stack& into) {
  into.clear();
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* stack) {
        constexpr std::size_t deepest = 128;
        native_stack& frames = *static_cast<native_stack*>(stack);
        const std::uintptr_t address = _Unwind_GetIP(frame);
        if (address == 0 || frames.size() == deepest) return _URC_END_OF_STACK;
        frames.push_back(
            {address, _Unwind_GetRegionStart(frame), _Unwind_GetCFA(frame) - sizeof(void*)});
        return _URC_NO_REASON;
      },
      &into);
}

/// Where the function's latest call returns to, searching down from `highest`; 0 if that is
/// unknown. A call that passes arguments on the stack, as a launch does, has its slot a few words
/// lower.
inline std::uintptr_t latest_call(const native_frame& frame, std::uintptr_t highest,
                                  memory_reader& memory) {
  constexpr std::uintptr_t reach = 12 * sizeof(void*), longest_function = 1U << 20U;
  for (std::uintptr_t slot = std::min(highest, frame.slot + reach); slot + reach >= frame.slot;
       slot -= sizeof(void*)) {
    const std::uintptr_t word = memory.at(slot);
    if (word - frame.function > longest_function) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const void* const function = _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(word));
    if (reinterpret_cast<std::uintptr_t>(function) == frame.function) return word;
  }
  return 0;
}

/// Turns a stack that another thread had earlier into the part of its present one that can be told
/// without a signal, which would interrupt its system calls. The outermost function whose slot has
/// changed is still running, and has made another call.
inline void follow_native_stack(native_stack& stack, memory_reader& memory) {
#ifndef __x86_64__
  stack.clear();
#endif
  std::uintptr_t highest = UINTPTR_MAX;
  for (native_frame* frame = stack.end(); frame != stack.begin();
       highest = frame->slot - sizeof(void*)) {
    --frame;
    if (memory.at(frame->slot) == frame->address) continue;
    frame->address = latest_call(*frame, highest, memory);
    stack.erase(stack.begin(), frame->address != 0 ? frame : frame + 1);
    return;
  }
}

BUSYTIME_END_DETAIL
