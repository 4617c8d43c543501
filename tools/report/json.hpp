// A strict reader of JSON (RFC 8259). It is ours because the tools must build with no package
// beyond the CUDA toolkit. A value is only a view of its text, so a large report needs no tree.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reports {

/// Its message names the cause, and where it lies.
struct bad_input : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class json_value {
 public:
  using member = std::pair<std::string, json_value>;

  /// The values that follow one another in `text`, which must outlive them. Throws `bad_input`.
  static std::vector<json_value> documents(std::string_view text);

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] bool is_null() const { return text_[0] == 'n'; }
  [[nodiscard]] bool is_object() const { return text_[0] == '{'; }
  [[nodiscard]] bool is_array() const { return text_[0] == '['; }
  [[nodiscard]] bool is_string() const { return text_[0] == '"'; }

  /// Of an object, or of an array, whose keys are empty.
  [[nodiscard]] std::vector<member> members() const;
  /// Of a string: its UTF-8, without quotes and escapes.
  [[nodiscard]] std::string string() const;

 private:
  friend class json_scanner;
  explicit json_value(std::string_view text) : text_{text} {}

  std::string_view text_;  // valid JSON
};

}  // namespace reports
