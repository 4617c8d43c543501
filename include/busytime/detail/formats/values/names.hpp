// The names that reports give to enumerators and streams.
#pragma once

#include <string>

#include "../../base/strings.hpp"
#include "../../fields/report.hpp"
#include "numbers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

template <class Enumeration>
const char* name_of(Enumeration value) {
  return fields::word_of({&fields::type_of<Enumeration>(), &value});
}

inline constexpr std::size_t idle_cause_count = std::size(fields::list<idle_cause>::all);

/// "stream 13", or "stream 13 (copy)" where it has a name.
BUSYTIME_COLD std::string stream_label(const stream_id& stream) {
  if (stream.name) return concat({"stream ", count(stream.id), " (", *stream.name, ")"});
  return stream.id == 0 ? "other streams" : concat({"stream ", count(stream.id)});
}

}  // namespace output
BUSYTIME_END_DETAIL
