// Takes the text report apart.
#pragma once

#include <busytime/report/write.hpp>
#include <sstream>
#include <string>
#include <vector>

inline std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in{text};
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

/// The text with every run of white space made one space.
inline std::string single_spaced(const busytime::report& report,
                                 const busytime::text_options& options = {}) {
  std::istringstream in{busytime::to_text(report, options)};
  std::string out;
  for (std::string word; in >> word;) out += word + " ";
  return out;
}

inline busytime::text_options in_full() { return {true, 0, "", ""}; }
