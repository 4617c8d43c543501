// Between the structs and error codes of busytime.h and their C++ twins.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <exception>
#include <optional>
#include <string_view>

#include "../../busytime.h"
#include "../../measurement.hpp"
#include "../../scope.hpp"
#include "../../status.hpp"
#include "../options/parse.hpp"

#define BUSYTIME_C_FUNCTION extern "C" [[gnu::used]] inline

BUSYTIME_BEGIN_DETAIL

namespace c_api {

/// Other languages declare the structs themselves, and may leave out the last members.
inline bool is_size_of_struct(std::size_t size) noexcept {
  return size > sizeof size && size % sizeof size == 0;
}

inline thread_local char last_error[512];

/// Cuts `text` to fit, between UTF-8 characters.
template <std::size_t Size>
void copy_text(std::string_view text, char (&to)[Size]) noexcept {
  std::size_t length = std::min(text.size(), Size - 1);
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
  to[text.copy(to, length)] = '\0';
}

inline int fail(std::string_view why) noexcept {
  copy_text(why, last_error);
  return BUSYTIME_FAILED;
}

inline int code_of(const status& outcome) noexcept {
  return outcome ? BUSYTIME_OK : fail(outcome.error);
}

/// What `work` returns, or a failure if it throws.
template <class Work>
int without_throwing(Work work) noexcept {
#ifdef __cpp_exceptions
  try {
    return work();
  } catch (const std::exception& error) {
    return fail(error.what());
  }
#else
  return work();
#endif
}

/// The stream's explicit handle; null for none.
inline CUstream_st* stream_or_default(CUstream_st* stream, int default_stream) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's default streams are small integers
  return stream != nullptr ? stream : reinterpret_cast<CUstream_st*>(intptr_t{default_stream});
}

inline abi::setting load_member(const option& row, const busytime_options& from) {
  const void* member = reinterpret_cast<const char*>(&from) + row.place.c_offset;
  abi::setting value{};
  switch (row.place.type) {
    case option::count: value.number = *static_cast<const uint32_t*>(member); break;
    case option::milliseconds: value.number = *static_cast<const double*>(member); break;
    case option::text:
      value.letters = name_view{*static_cast<const char* const*>(member)}.text();
      break;
    default:
      // A choice between two words is a boolean in C.
      const int number = *static_cast<const int*>(member);
      value.number = list_items(row.values, '|').size() > 2 ? number : number != 0;
  }
  return value;
}

inline status read_options(const busytime_options& given, option_values& to) {
  if (!is_size_of_struct(given.size)) return {"busytime_options::size is not the struct's size"};
  busytime_options from{};
  std::memcpy(&from, &given, std::min(given.size, sizeof from));
  for (const option& row : option_table) {
    if (row.place.c_offset == 0) continue;
    const abi::setting value = load_member(row, from);
    if (row.place.type == option::choice && !is_valid(row, value)) {
      return {concat({"busytime_options::", row.place.name, " is none of its constants"})};
    }
    if (value.number != 0 || value.letters.length != 0) store(row, value, to);
  }
  return {};
}

/// Why it can't be filled in; null if it can.
inline const char* fault_of(const busytime_measurement* result) noexcept {
  if (result == nullptr) return "the busytime_measurement is null";
  return is_size_of_struct(result->size) ? nullptr
                                         : "busytime_measurement::size is not the struct's size";
}

/// A negative one stands for the one in the options.
inline std::optional<duration> timeout_of(double timeout_ms) noexcept {
  return timeout_ms >= 0 ? std::optional{duration{timeout_ms}} : std::nullopt;
}

inline void write_measurement(const measurement& from, busytime_measurement& given) noexcept {
  const auto ms = [](std::optional<duration> time) { return time ? time->count() : -1; };
  busytime_measurement to{};
  to.size = std::min(given.size, sizeof to);
  to.operations = from.operations;
  to.busy_ms = ms(from.busy);
  to.self_busy_ms = ms(from.self_busy);
  to.sum_ms = ms(from.sum);
  to.span_ms = ms(from.span);
  to.gaps_ms = ms(from.gaps);
  to.delay_ms = ms(from.delay);
  to.shared_ms = ms(from.shared);
  to.elapsed_ms = ms(from.elapsed);
  to.host_ms = ms(from.host);
  to.loading_ms = ms(from.loading);
  to.preempted_ms = ms(from.preempted);
  to.latency_ms = ms(from.latency);
  to.number = from.number;
  to.complete = from.complete ? 1 : 0;
  copy_text(from.reason, to.reason);
  std::memcpy(&given, &to, to.size);
}

}  // namespace c_api

BUSYTIME_END_DETAIL
