// Command-line flags and their help, for busytime-run and busytime-report.
#pragma once

#include <getopt.h>

#include <busytime/detail/formats/formats.hpp>
#include <busytime/detail/options/environment.hpp>
#include <functional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace flags {

namespace detail = busytime::detail;

struct usage_error : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

struct flag {
  std::string name;
  std::string argument;  ///< for the help: empty, required as in "N", or optional as in "[=MS]"
  std::string help;
  std::function<void(const char* value)> apply;  ///< `value` is null if there is none
  char letter = 0;
};

[[noreturn]] inline void refuse(const std::string& what, const std::string& value,
                                const std::string& expected) {
  throw usage_error{"bad " + what + " '" + value + "': expected " + expected};
}

/// The flag of an option. It calls `set` with a valid value for the option's variable.
inline flag of_option(const detail::option& row, std::function<void(const char*)> set) {
  using detail::option;
  std::string argument = row.values;
  const char* implied = "1";
  if (detail::starts_with(row.flag, "no-")) {
    implied = "0";
    argument.clear();
  } else if (row.rule == option::variant) {
    implied = row.values;
    argument.clear();
  } else if (row.place.type == option::boolean && !argument.empty()) {
    argument = "[=" + argument + "]";
  }
  const auto apply = [name = row.place.name, implied, set = std::move(set)](const char* value) {
    const option& own = *detail::find_option(name);
    busytime::abi::setting unused{};
    if (value != nullptr && !parse(own, value, unused)) refuse(own.flag, value, expected(own));
    set(value != nullptr ? value : implied);
  };
  return {row.flag, argument, row.help, apply};
}

/// The flags that choose what the text report shows. `to` starts with the environment's choice.
inline std::vector<flag> of_text(busytime::text_options& to) {
  to = detail::text_options_of_environment();
  std::vector<flag> found;
  for (const detail::option& row : detail::option_table) {
    if (row.topic != detail::option::text_report) continue;
    found.push_back(of_option(row, [name = row.place.name, &to](const char* text) {
      detail::option_values values;
      values.asked.text = to;
      assign(*detail::find_option(name), text, values);
      to = values.asked.text;
    }));
  }
  return found;
}

/// Two columns, of which the second is wrapped.
inline std::string help_line(const std::string& left, const std::string& right) {
  constexpr std::size_t column = 21, width = 96;
  std::string text, line = "  " + left;
  if (line.size() > column) text = std::exchange(line, "") + '\n';
  line.resize(column, ' ');
  std::istringstream words{right};
  for (std::string word; words >> word; line += ' ' + word) {
    if (line.size() + word.size() >= width) {
      text += std::exchange(line, std::string(column, ' ')) + '\n';
    }
  }
  return text + line + '\n';
}

inline std::string describe(const std::vector<flag>& all) {
  std::string text;
  for (const flag& each : all) {
    std::string left = each.letter != 0 ? std::string{'-', each.letter, ',', ' '} : "";
    left.append("--").append(each.name);
    if (!each.argument.empty() && each.argument[0] != '[') left += ' ';
    text += help_line(left + each.argument, each.help);
  }
  return text;
}

inline std::string describe_formats() {
  std::string text;
  for (const auto& format : detail::output::report_formats) {
    text += help_line(std::string{format.ending}, std::string{format.description});
  }
  return text;
}

enum class order : bool { any, flags_first };

/// Applies the flags, and returns the index of the first other argument.
inline int read(int argc, char** argv, const std::vector<flag>& all, order allowed) {
  std::string letters = allowed == order::flags_first ? "+:" : ":";
  std::vector<option> codes;
  for (const flag& each : all) {
    const int argument = each.argument.empty()     ? no_argument
                         : each.argument[0] == '[' ? optional_argument
                                                   : required_argument;
    const int code = each.letter != 0 ? each.letter : 256 + static_cast<int>(codes.size());
    codes.push_back({each.name.c_str(), argument, nullptr, code});
    if (each.letter != 0) letters.append(1, each.letter).append(argument == no_argument ? "" : ":");
  }
  codes.emplace_back();
  for (;;) {
    // getopt_long passes over other arguments, so this is the one that it will read.
    int next = optind;
    while (next < argc && (argv[next][0] != '-' || argv[next][1] == '\0')) ++next;
    const std::string given = next < argc ? argv[next] : "";
    const int found = getopt_long(argc, argv, letters.c_str(), codes.data(), nullptr);
    if (found == -1) return optind;
    if (found == '?') throw usage_error{"unknown option '" + given + "'"};
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (codes[i].val == found) all[i].apply(optarg);
      if (found != ':' || codes[i].val != optopt) continue;
      throw usage_error{"option '" + given + "' needs a " +
                        (all[i].argument == "FILE" ? "file" : "value")};
    }
  }
}

}  // namespace flags
