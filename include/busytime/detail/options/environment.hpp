// Reads the options' variables. Nothing else in the engine does.
#pragma once

#include <string>
#include <vector>

#include "../base/unicode.hpp"
#include "../os/process.hpp"
#include "parse.hpp"

BUSYTIME_BEGIN_DETAIL

/// Lays the environment over `values`. Returns a message for each bad variable, which has no
/// effect.
inline std::vector<std::string> read_environment(option_values& values) {
  std::vector<std::string> problems;
  for (const option& row : option_table) {
    const std::string text = environment(row.variable);
    if (text.empty() || assign(row, text, values) || row.rule == option::variant) continue;
    problems.push_back(
        concat({row.variable, "=", printable(text), " is ignored: expected ", expected(row)}));
  }
  return problems;
}

/// A bad value is named when tracing begins, so these do not name it.
inline option_values options_of_environment() {
  option_values values;
  read_environment(values);
  return values;
}

inline text_options text_options_of_environment() { return options_of_environment().asked.text; }

inline injection_options injected_options() { return options_of_environment().injected; }

inline bool is_child(const injection_options& injected) {
  return injected.main_process != 0 && injected.main_process != process_id();
}

BUSYTIME_END_DETAIL
