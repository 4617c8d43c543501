// The stack of compiled code: a thread's own, and from that what it does later.
#pragma once

#include <unwind.h>
#include <cstdint>

#include "../../base/containers/vector.hpp"
#include "../../os/memory_reader.hpp"

BUSYTIME_BEGIN_DETAIL

struct native_frame {
  std::uintptr_t address;   ///< to which its call returns
  std::uintptr_t function;  ///< where its code begins
  std::uintptr_t slot;      ///< where each of its calls stores the return address, on x86-64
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

/// Turns a stack that another thread had earlier into the part of its present one that can be told
/// without a signal, which would interrupt its system calls. The outermost function whose slot has
/// changed is still running, and the slot says which call it has made last.
inline void follow_native_stack(native_stack& stack, memory_reader& memory) {
#ifdef __x86_64__
  constexpr std::uintptr_t longest_function = 1U << 18U;
  for (native_frame* frame = stack.end(); frame != stack.begin();) {
    --frame;
    const std::uintptr_t address = memory.at(frame->slot);
    if (address == frame->address) continue;
    frame->address = address;
    // A call that passes arguments on the stack has its return address elsewhere.
    stack.erase(stack.begin(), address - frame->function < longest_function ? frame : frame + 1);
    return;
  }
#else
  static_cast<void>(memory);
  stack.clear();
#endif
}

BUSYTIME_END_DETAIL
