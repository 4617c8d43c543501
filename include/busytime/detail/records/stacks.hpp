// Sampled call stacks. Each has a number, and stands for the innermost line of the program's own.
#pragma once

#include <cstdint>

#include "../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

/// The callee of a line that fetches a batch from PyTorch's loader, whatever ran inside that.
inline constexpr const char* data_loader_name = "DataLoader";

/// Where a stack is in the source. It can come long after the stack's notes, or never.
struct line_record {
  std::uint32_t stack;
  std::uint32_t file, function, callee, caller_file;  ///< texts
  std::uint32_t line, caller_line;
};

/// The stack of a thread's API call that has just returned, or of its work between such calls.
struct stack_note {
  static constexpr std::uint8_t between_calls = 1;
  nanoseconds length;  ///< since the call began, or else the time that the sample stands for
  std::uint32_t stack;
  std::uint32_t calls;  ///< like this one, that it stands for
  std::uint16_t thread;
  std::uint8_t flags = 0;
};

BUSYTIME_END_DETAIL
