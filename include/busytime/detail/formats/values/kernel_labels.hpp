// Short names for a table of kernels, of which no two read alike.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "../../../report/summaries.hpp"
#include "../../base/containers.hpp"
#include "../../base/sorting.hpp"
#include "../../base/unicode.hpp"
#include "kernel_name.hpp"
#include "units.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// The first word of `name` that `other` does not have in the same place; empty if there is none.
BUSYTIME_COLD std::string_view telling_word(std::string_view name, std::string_view other) {
  const auto in_word = [&](std::size_t at) {
    return at < name.size() && name[at] != '_' && in_identifier(name[at]);
  };
  std::size_t begin = 0;
  while (begin < name.size() && begin < other.size() && name[begin] == other[begin]) ++begin;
  const bool cuts_word = begin < other.size() && other[begin] != '_' && in_identifier(other[begin]);
  while ((in_word(begin) || cuts_word) && begin > 0 && in_word(begin - 1)) --begin;
  while (begin < name.size() && !in_word(begin)) ++begin;
  std::size_t end = begin;
  while (in_word(end)) ++end;
  return name.substr(begin, end - begin);
}

/// Of the first `count` kernels. Those that would read alike when cut to `columns` get the words
/// in which their full names differ, and if that is not enough, a number.
BUSYTIME_COLD std::vector<std::string> kernel_labels(const std::vector<kernel_row>& kernels,
                                                     std::size_t count, std::size_t columns) {
  constexpr std::size_t most_rivals = 32, most_words = 3;
  std::vector<std::string> labels;
  text_index stubs, finished;
  vector<vector<std::size_t>> alike(count);
  for (std::size_t i = 0; i < count; ++i) {
    labels.push_back(short_kernel_name(kernels[i].name));
    vector<std::size_t>& group = alike[stubs.add(fitted(labels[i], columns))];
    if (group.size() < most_rivals) group.push_back(i);
  }
  vector<std::size_t> uses(count);
  for (std::size_t i = 0; i < count; ++i) {
    const vector<std::size_t>& group = alike[stubs.find(fitted(labels[i], columns))];
    if (group.size() == 1 && kernels[i].variant.empty()) continue;
    vector<std::string_view> words;
    for (const std::size_t other : group) {
      const std::string_view word = telling_word(kernels[i].name, kernels[other].name);
      if (!word.empty() && std::find(words.begin(), words.end(), word) == words.end())
        words.push_back(word);
    }
    sort_by_key(words, [&](std::string_view word) { return word.data() - kernels[i].name.data(); });
    std::string tag;
    for (std::size_t n = 0; n < std::min(words.size(), most_words); ++n)
      put_item(tag, " ", {words[n]});
    if (!kernels[i].variant.empty()) put_item(tag, ", ", {kernels[i].variant});
    if (!tag.empty()) tag = concat({" [", fitted(tag, columns * 5 / 8), "]"});
    const std::size_t room = columns - width_of(tag);
    const std::size_t use = ++uses[finished.add(concat({fitted(labels[i], room), tag}))];
    const std::string number = use > 1 ? " #" + output::count(use) : "";
    labels[i] = concat({fitted(labels[i], room - number.size()), tag, number});
  }
  return labels;
}

}  // namespace output
BUSYTIME_END_DETAIL
