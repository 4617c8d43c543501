// A result as the objects that json.loads would make of its JSON, without the text in between.
#pragma once

#include "python.hpp"

#include <busytime/detail/formats/json/report.hpp>
#include <cmath>
#include <unordered_map>
#include <vector>

namespace python {

/// Has the functions of `json_writer`. After a failure, which sets an exception, they do nothing.
class dict_writer {
 public:
  explicit dict_writer(PyObject* root) : open_{root} {}

  void open(const char* key, char bracket) {
    PyObject* const made = failed_ ? nullptr : bracket == '{' ? PyDict_New() : PyList_New(0);
    add(key, made);
    open_.push_back(made);  // its parent holds it
  }

  void close(char /*bracket*/) { open_.pop_back(); }
  void null(const char* key) { add(key, none()); }
  void flag(const char* key, bool value) { add(key, PyBool_FromLong(value ? 1 : 0)); }
  void integer(const char* key, std::int64_t value) { add(key, PyLong_FromLongLong(value)); }
  void natural(const char* key, std::uint64_t value) {
    add(key, PyLong_FromUnsignedLongLong(value));
  }

  /// Rounded as `real_text` does.
  void real(const char* key, double value) {
    using busytime::detail::output::nearest;
    if (!std::isfinite(value)) return null(key);
    if (value > 1e9) return integer(key, nearest(value));
    add(key, PyFloat_FromDouble(static_cast<double>(nearest(value * 1e6)) / 1e6));
  }

  /// Each invalid byte becomes U+FFFD. Python's own decoder would put one for several.
  void text(const char* key, std::string_view value) {
    valid_.clear();
    while (!value.empty()) {
      const busytime::detail::character next = busytime::detail::first_character(value);
      valid_.append(next.valid ? value.substr(0, next.size) : "\xef\xbf\xbd");
      value.remove_prefix(next.size);
    }
    if (!failed_) add(key, to_str(valid_));
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  void add(const char* key, PyObject* made) {
    const reference value{made};
    failed_ |= !value;
    if (failed_) return;
    if (key == nullptr) {
      failed_ = PyList_Append(open_.back(), made) != 0;
      return;
    }
    reference& name = keys_[key];
    if (!name) name.reset(to_str(key));
    failed_ = !name || PyDict_SetItem(open_.back(), name.get(), made) != 0;
  }

  std::vector<PyObject*> open_;
  std::unordered_map<const char*, reference> keys_;  // so that rows share their keys
  std::string valid_;
  bool failed_ = false;
};

/// Of a report or a measurement. Null with an exception set.
template <class Result>
PyObject* as_dict(const Result& result) {
  namespace detail = busytime::detail;
  reference root{PyDict_New()};
  if (!root) return nullptr;
  try {
    dict_writer writer{root.get()};
    detail::output::json_walker<dict_writer>{writer, detail::fields::part_set{result}}.members(
        result);
    return writer.failed() ? nullptr : root.release();
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
}

}  // namespace python
