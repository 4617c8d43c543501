#include "json.hpp"

#include <algorithm>
#include <busytime/detail/base/unicode.hpp>
#include <charconv>
#include <cstdint>

namespace reports {

class json_scanner {
 public:
  explicit json_scanner(std::string_view text) : text_{text} {}

  /// Passes over white space.
  bool at_end() {
    while (next() == ' ' || next() == '\n' || next() == '\r' || next() == '\t') ++at_;
    return at_ == text_.size();
  }

  /// `members`, unless it is null, receives those of an object or an array.
  json_value value(std::vector<json_value::member>* members = nullptr, int depth = 0) {
    at_end();
    const std::size_t start = at_;
    if (next() == '{' || next() == '[') {
      container(members, depth);
    } else if (next() == '"') {
      string(nullptr);
    } else if (!take("null") && !take("true") && !take("false")) {
      number();
    }
    return json_value{text_.substr(start, at_ - start)};
  }

  /// `out`, unless it is null, receives the contents.
  void string(std::string* out) {
    if (!take('"')) fail("a key in double quotes");
    while (!take('"')) {
      if (take('\\')) {
        const char32_t code = escape();
        if (out != nullptr) busytime::detail::put_utf8(*out, code);
        continue;
      }
      const auto byte = static_cast<unsigned char>(next());
      if (byte < ' ') fail("the end of the string");
      const std::size_t size =
          byte < 0x80 ? 1 : busytime::detail::first_character(text_.substr(at_)).size;
      if (byte >= 0x80 && size == 1) fail("UTF-8");
      if (out != nullptr) out->append(text_.substr(at_, size));
      at_ += size;
    }
  }

 private:
  static constexpr int deepest = 64;  // a report has 8 levels

  [[nodiscard]] char next() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  bool take(char wanted) { return next() == wanted && ++at_ != 0; }

  bool take(std::string_view word) {
    if (next() != word[0] || text_.substr(at_, word.size()) != word) return false;
    at_ += word.size();
    return true;
  }

  [[noreturn]] void fail(const std::string& expected) const {
    const std::string_view rest = text_.substr(at_);
    const auto begins = [&](std::string_view word) { return word.substr(0, rest.size()) == rest; };
    if (begins("null") || begins("true") || begins("false"))
      throw bad_input{"it is cut short: the JSON ends before " + expected};
    const std::string_view before = text_.substr(0, at_);
    throw bad_input{"it is not valid JSON: expected " + expected + " in line " +
                    std::to_string(std::count(before.begin(), before.end(), '\n') + 1) +
                    ", at byte " + std::to_string(at_ - before.rfind('\n')) + ", where it has \"" +
                    busytime::detail::printable(rest.substr(0, 12)) + '"'};
  }

  void container(std::vector<json_value::member>* members, int depth) {
    if (depth == deepest) fail("at most " + std::to_string(deepest) + " levels of nesting");
    const char end = text_[at_++] == '{' ? '}' : ']';
    if (!at_end() && take(end)) return;
    do {
      std::string key;
      if (end == '}') {
        at_end();
        string(members != nullptr ? &key : nullptr);
        if (at_end() || !take(':')) fail("':'");
      }
      const json_value held = value(nullptr, depth + 1);
      if (members != nullptr) members->emplace_back(std::move(key), held);
    } while (!at_end() && take(','));
    if (!take(end)) fail(std::string{"',' or '"} + end + "'");
  }

  void digits(const char* expected) {
    if (next() < '0' || next() > '9') fail(expected);
    while (next() >= '0' && next() <= '9') ++at_;
  }

  void number() {
    take('-');
    if (!take('0')) digits("a value");
    if (take('.')) digits("a digit");
    if (!take('e') && !take('E')) return;
    if (!take('+')) take('-');
    digits("a digit");
  }

  char32_t code_unit() {
    const std::string_view hex = text_.substr(at_, 4);
    std::uint16_t unit = 0;
    const char* end = std::from_chars(hex.data(), hex.data() + hex.size(), unit, 16).ptr;
    at_ += static_cast<std::size_t>(end - hex.data());
    if (end - hex.data() != 4) fail("four hexadecimal digits");
    return unit;
  }

  /// Half of a surrogate pair becomes U+FFFD, as an invalid byte does when a report is written.
  char32_t escape() {
    if (!take('u')) {
      const std::size_t which = std::string_view{R"("\/bfnrt)"}.find(next());
      if (which == std::string_view::npos) fail("a known escape");
      ++at_;
      return static_cast<char32_t>("\"\\/\b\f\n\r\t"[which]);
    }
    const char32_t high = code_unit();
    if (high < 0xd800 || high > 0xdfff) return high;
    const std::size_t after_high = at_;
    const char32_t low = high < 0xdc00 && take("\\u") ? code_unit() : 0;
    if (low >= 0xdc00 && low <= 0xdfff) return 0x10000 + ((high - 0xd800) << 10U) + (low - 0xdc00);
    at_ = after_high;
    return 0xfffd;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

std::vector<json_value> json_value::documents(std::string_view text) {
  std::vector<json_value> found;
  for (json_scanner scanner{text}; !scanner.at_end();) found.push_back(scanner.value());
  return found;
}

std::vector<json_value::member> json_value::members() const {
  std::vector<member> found;
  json_scanner{text_}.value(&found);
  return found;
}

std::string json_value::string() const {
  std::string contents;
  json_scanner{text_}.string(&contents);
  return contents;
}

}  // namespace reports
