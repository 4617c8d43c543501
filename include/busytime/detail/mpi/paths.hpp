// Makes all ranks agree on one list of scope paths, without gathering every rank's list anywhere.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "../../report/report.hpp"
#include "collectives.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

/// Appends `part` after its length: a name may hold any byte, so none can serve as a separator.
inline void append_part(std::string& bytes, std::string_view part) {
  const std::size_t length = part.size();
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(part);
}

inline std::vector<std::string> parts_of(std::string_view bytes) {
  std::vector<std::string> parts;
  while (!bytes.empty()) {
    std::size_t length = 0;
    std::memcpy(&length, bytes.data(), sizeof length);
    parts.emplace_back(bytes.substr(sizeof length, length));
    bytes.remove_prefix(sizeof length + length);
  }
  return parts;
}

inline std::string key_of(const scope_path& path) {
  std::string key;
  for (const std::string& name : path) append_part(key, name);
  return key;
}

struct agreed_path {
  scope_path path;
  const scope_row* own = nullptr;     ///< this rank's row, if it has one
  std::vector<std::size_t> sort_key;  ///< the list positions of its ancestors, then its own
};

struct agreement {
  std::vector<agreed_path> paths;  ///< depth first; siblings in the order of the lowest rank
  bool truncated = false;
};

using path_index = std::unordered_map<std::string, std::size_t>;

inline void sort_depth_first(std::vector<agreed_path>& paths, const path_index& known) {
  for (agreed_path& each : paths) {
    std::string key;
    for (const std::string& name : each.path) {
      append_part(key, name);
      const auto ancestor = known.find(key);
      if (ancestor != known.end()) each.sort_key.push_back(ancestor->second);
    }
  }
  std::sort(paths.begin(), paths.end(),
            [](const agreed_path& a, const agreed_path& b) { return a.sort_key < b.sort_key; });
}

/// In each round, the lowest rank that has paths not yet on the list broadcasts them. If all ranks
/// have the same scopes, one round is enough. No rank ever holds more than the list.
inline agreement agree_on_paths(const report& own, std::size_t limit, collectives& all) {
  std::vector<std::string> own_keys;
  own_keys.reserve(own.scopes.size());
  for (const scope_row& row : own.scopes) own_keys.push_back(key_of(row.path));

  agreement result;
  path_index known;
  std::size_t next = 0;  // all own keys before this one are known
  while (true) {
    while (next < own_keys.size() && known.count(own_keys[next]) != 0) ++next;
    const std::optional<int> sender = all.first(next < own_keys.size());
    result.truncated = sender.has_value();
    if (!sender || known.size() >= limit) break;
    std::string new_keys;
    for (std::size_t i = next; *sender == all.rank() && i < own_keys.size(); ++i) {
      if (known.count(own_keys[i]) == 0) append_part(new_keys, own_keys[i]);
    }
    for (const std::string& key : parts_of(all.broadcast(std::move(new_keys), *sender))) {
      if (known.size() < limit && known.emplace(key, result.paths.size()).second) {
        result.paths.push_back({parts_of(key), nullptr, {}});
      }
    }
  }

  for (std::size_t i = 0; i < own_keys.size(); ++i) {
    const auto found = known.find(own_keys[i]);
    if (found != known.end()) result.paths[found->second].own = &own.scopes[i];
  }
  sort_depth_first(result.paths, known);
  return result;
}

}  // namespace ranks
BUSYTIME_END_DETAIL
