// Reads the frames of a Python thread. CPython's own functions for that need the GIL, for which a
// thread must not wait inside a CUDA call, so this reads its structs and calls none of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "../../base/containers.hpp"
#include "../../base/unicode.hpp"
#include "../../os/library.hpp"
#include "../../os/memory_reader.hpp"

BUSYTIME_BEGIN_DETAIL

/// Offsets in CPython's structs, which stay the same within a minor release.
struct python_layout {
  const char* release;
  std::uint8_t frame;  ///< in a thread's state
  int in_c_frame;      ///< where that points to a _PyCFrame, the frame's offset in it; else -1
  std::uint8_t previous, code, instruction;                   // in a frame
  std::uint8_t file, name, first_line, line_table, bytecode;  // in a code object
  std::uint8_t ascii, other_letters;                          // in a string
};

inline constexpr python_layout python_layouts[]{
    {"3.10.", 24, -1, 24, 32, 96, 104, 112, 40, 120, 0, 48, 72},
    {"3.11.", 56, 8, 48, 32, 56, 112, 128, 72, 136, 184, 48, 72},
    {"3.12.", 56, 0, 8, 0, 56, 112, 128, 68, 136, 192, 40, 56},
    {"3.13.", 72, -1, 8, 0, 56, 112, 128, 68, 136, 200, 40, 56},
    {"3.14.", 72, -1, 8, 0, 56, 112, 128, 68, 136, 208, 40, 56}};

/// The interpreter in this process, if there is one. Its two functions here need no GIL.
struct python_runtime {
  python_runtime() {
    const char* (*version_of)() = nullptr;
    const library everywhere;
    if (!everywhere.find(version_of, "Py_GetVersion") ||
        !everywhere.find(state_of_this_thread, "PyGILState_GetThisThreadState") ||
        !everywhere.find(code_type, "PyCode_Type")) {
      library::last_error();
      return;
    }
    version = version_of();
    for (const python_layout& each : python_layouts) {
      if (starts_with(version, each.release) && !contains(version, "free-threading"))
        layout = &each;
    }
  }

  std::string version;
  const python_layout* layout = nullptr;  ///< null if its frames can't be read
  void* (*state_of_this_thread)() = nullptr;
  void* code_type = nullptr;
};

struct python_frame {
  std::uintptr_t code;
  std::uint64_t code_key;     ///< differs for a later code object at the same address
  std::uint64_t instruction;  ///< an index
};

struct python_position {
  std::uint32_t line = 0;                    ///< 0 if it is unknown
  std::uint32_t column = 0, end_column = 0;  ///< in bytes; `none` ends on a later line
};

/// Decodes co_linetable, as CPython's InternalDocs describe it for 3.11 and later.
inline python_position position_in(std::string_view table, std::uint32_t line,
                                   std::uint64_t instruction) {
  std::size_t at = 0;
  const auto byte = [&] { return at < table.size() ? static_cast<std::uint8_t>(table[at++]) : 0U; };
  const auto number = [&] {
    std::uint32_t value = 0;
    for (std::uint32_t shift = 0, next = 64; (next & 64U) != 0 && shift < 32; shift += 6) {
      value |= ((next = byte()) & 63U) << shift;
    }
    return value;
  };
  for (std::uint64_t end = 0; at < table.size();) {
    const std::uint32_t head = byte(), form = head >> 3U & 15U;
    python_position found;
    if (form < 10) {
      const std::uint32_t columns = byte(), first = 8 * form + (columns >> 4U);
      found = {line, first, first + (columns & 15U)};
    } else if (form < 13) {
      found = {line += form - 10, byte(), byte()};
    } else if (form < 15) {
      const std::uint32_t step = number();
      found.line = (step & 1U) != 0 ? line -= step >> 1U : line += step >> 1U;
    }
    if (form == 14) {
      const std::uint32_t more_lines = number(), first = number(), last = number();
      if (first > 0) found = {line, first - 1, more_lines > 0 ? none : last - 1};
    }
    if (instruction < (end += (head & 7U) + 1)) return found;
  }
  return {};
}

/// The same for 3.10, whose table holds pairs of a length in bytes and a step in lines.
inline python_position position_in_pairs(std::string_view table, std::uint32_t line,
                                         std::uint64_t instruction) {
  for (std::size_t at = 0, end = 0; at + 1 < table.size(); at += 2) {
    const auto step = static_cast<std::int8_t>(table[at + 1]);
    if (step != INT8_MIN) line += static_cast<std::uint32_t>(step);
    if (2 * instruction < (end += static_cast<std::uint8_t>(table[at]))) return {line};
  }
  return {};
}

/// The thread may be running, and the interpreter may have gone. That gives fewer frames, or none.
class python_reader {
 public:
  python_reader(const python_runtime& python, memory_reader& memory)
      : python_{python}, memory_{memory} {}

  /// Innermost first.
  void append_frames(std::uintptr_t thread, vector<python_frame>& frames) const {
    constexpr int deepest = 256;
    constexpr std::uintptr_t tag = 3, type_in_object = 8;
    const python_layout& in = *python_.layout;
    std::uintptr_t frame = memory_.at(thread + in.frame);
    if (in.in_c_frame >= 0) frame = memory_.at(frame + static_cast<unsigned>(in.in_c_frame));
    for (int depth = 0; frame != 0 && depth < deepest; ++depth) {
      const std::uintptr_t code = memory_.at(frame + in.code) & ~tag;
      const std::uint64_t instruction =
          in.bytecode != 0 ? (memory_.at(frame + in.instruction) - code - in.bytecode) / 2
                           : memory_.at<std::uint32_t>(frame + in.instruction);
      frame = memory_.at(frame + in.previous);
      if (memory_.at(code + type_in_object) != reinterpret_cast<std::uintptr_t>(python_.code_type))
        continue;
      std::uint64_t key = code;
      for (const unsigned member : {in.file, in.name, in.line_table}) {
        key = key * golden_ratio + memory_.at(code + member);
      }
      frames.push_back({code, key, instruction});
    }
  }

  [[nodiscard]] std::string file_of(const python_frame& frame) const {
    return text_at(memory_.at(frame.code + python_.layout->file));
  }

  [[nodiscard]] std::string function_of(const python_frame& frame) const {
    return text_at(memory_.at(frame.code + python_.layout->name));
  }

  [[nodiscard]] python_position position_of(const python_frame& frame) const {
    const python_layout& in = *python_.layout;
    const std::uintptr_t table = memory_.at(frame.code + in.line_table);
    const std::size_t size = std::min<std::size_t>(memory_.at(table + size_in_object), 1U << 20U);
    return (in.bytecode != 0 ? position_in : position_in_pairs)(
        memory_.bytes_at(table + after_size, size),
        memory_.at<std::uint32_t>(frame.code + in.first_line), frame.instruction);
  }

 private:
  /// Of strings and bytes. After the size come a hash, and then a string's flags or the bytes.
  static constexpr std::uintptr_t size_in_object = 16, after_size = 32;

  [[nodiscard]] std::string text_at(std::uintptr_t object) const {
    constexpr unsigned compact = 32, ascii = 64;
    const unsigned flags = memory_.at<std::uint8_t>(object + after_size), width = flags >> 2U & 7U;
    const std::size_t length = memory_.at(object + size_in_object);
    std::string text;
    if ((flags & compact) == 0 || width == 0 || width > 4 || length > 4096) return text;
    const python_layout& in = *python_.layout;
    const std::string letters = memory_.bytes_at(
        object + ((flags & ascii) != 0 ? in.ascii : in.other_letters), length * width);
    for (std::size_t at = 0; at < letters.size(); at += width) {
      char32_t letter = 0;
      std::memcpy(&letter, &letters[at], width);
      // Python keeps a path's bytes that are not UTF-8 as surrogates.
      letter >> 8U == 0xDC ? text.push_back(letters[at]) : put_utf8(text, letter);
    }
    return text;
  }

  const python_runtime& python_;
  memory_reader& memory_;
};

BUSYTIME_END_DETAIL
