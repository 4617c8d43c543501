// Reads JSON into structs, by their lists of fields. Everything here throws `bad_input`.
#pragma once

#include <busytime/detail/fields/field.hpp>
#include <cstddef>
#include <string>
#include <vector>

#include "json.hpp"

namespace reports {

namespace detail = busytime::detail;
namespace fields = detail::fields;
using fields::type_of;
using object = std::vector<json_value::member>;

/// Where a value is, for messages: "scopes[2].busy_ns".
struct position {
  const position* outer = nullptr;
  const char* key = nullptr;  ///< null for an item of a list
  std::size_t index = 0;

  [[nodiscard]] std::string text() const {
    if (outer == nullptr) return "";
    const std::string before = outer->text();
    if (key == nullptr) return before + '[' + std::to_string(index) + ']';
    return before.empty() ? key : before + '.' + key;
  }
};

[[noreturn]] void refuse(const position& at, json_value found, const std::string& expected);

/// Null if there is none.
const json_value* find(const object& members, const position& at);
const json_value& required(const object& members, const position& at);

void read_value(json_value from, const position& at, const fields::type& of, void* to);
void read_members(const object& members, const position& at, const fields::type& of, void* record);

template <class T>
void read_if_there(const object& members, const position& at, T& to) {
  if (const json_value* found = find(members, at)) read_value(*found, at, type_of<T>(), &to);
}

template <class T>
void read_required(const object& members, const position& at, T& to) {
  const json_value& found = required(members, at);
  if (found.is_null()) refuse(at, found, "a value");
  read_value(found, at, type_of<T>(), &to);
}

}  // namespace reports
