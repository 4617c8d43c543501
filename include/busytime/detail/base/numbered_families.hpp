// Chooses the families of numbered scopes, such as "step 1" to "step 6000", that merge into one row
// each when a limit of paths nears.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "containers.hpp"
#include "numbered_names.hpp"

BUSYTIME_BEGIN_DETAIL

class numbered_families {
 public:
  struct choice {
    std::vector<std::string> patterns;
    std::uint32_t freed = 0;  ///< the sites that no longer have a row of their own
  };

  [[nodiscard]] bool is_merged(std::string_view pattern) const {
    return merged_.find(pattern) != none;
  }

  /// Merges the largest families, and smaller ones only until half of the paths are free, so that
  /// "layer 1" to "layer 3" inside the steps keep their rows. `site_of` gives sites 1 to `count`.
  template <class SiteOf>
  [[gnu::cold]] choice merge_more(std::uint32_t count, SiteOf site_of) {
    freed_.resize(count + 1);
    text_index patterns, names;
    vector<std::uint32_t> members;  // per pattern, its distinct names
    vector<std::uint32_t> family(count + 1, none);
    std::uint32_t live = 0;
    for (std::uint32_t id = 1; id <= count; ++id) {
      if (freed_[id] != 0) continue;
      ++live;
      const std::string& name = site_of(id).name;
      if (!is_numbered(name)) continue;
      family[id] = patterns.add(name_pattern(name));
      members.resize(patterns.size());
      if (names.find(name) == none) ++members[family[id]];
      names.add(name);
    }

    choice made;
    // Each round uses up site ids, of which there are few, so later rounds leave less.
    std::uint32_t least = merged_.size() == 0 ? large_family : small_family;
    for (;; least /= 2) {
      for (std::uint32_t id = 1; id <= count; ++id) {
        const bool merges = family[id] != none && members[family[id]] >= least;
        if (freed_[id] != 0 || !(merges || freed_[site_of(id).parent] != 0)) continue;
        freed_[id] = 1;
        ++made.freed;
      }
      if (made.freed >= live / 2 || least == small_family) break;
    }
    for (std::uint32_t i = 0; i < members.size(); ++i) {
      if (members[i] >= least) merged_.add(made.patterns.emplace_back(patterns[i]));
    }
    return made;
  }

 private:
  static constexpr std::uint32_t large_family = 256, small_family = 8;

  text_index merged_;
  vector<std::uint32_t> freed_;  ///< by site: 1 if it no longer has a row of its own
};

BUSYTIME_END_DETAIL
