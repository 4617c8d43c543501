// Finds the best CUPTI that this machine has.
#pragma once

#include <glob.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "../../../base/containers.hpp"
#include "../../../base/strings.hpp"
#include "../../../os/process.hpp"
#include "../../samplers/cards.hpp"
#include "cupti_api.hpp"

BUSYTIME_BEGIN_DETAIL

/// The toolkit's folder, as CMake found it. Weak, so that it exists if any file of the module was
/// given the macro, in whatever link order.
[[gnu::weak, gnu::visibility("hidden")]] extern const char linked_cupti_folder[];
#ifdef BUSYTIME_CUPTI_DIR
const char linked_cupti_folder[] = BUSYTIME_CUPTI_DIR;  // NOLINT(misc-definitions-in-headers)
#endif

/// Adds the folders in which pip keeps CUPTI, under those that match the pattern `packages`.
inline void add_pip_folders(std::vector<std::string>& folders, const std::string& packages) {
  glob_t found{};
  ::glob((packages + "/nvidia/{cu13,cuda_cupti}/lib/").c_str(), GLOB_BRACE, nullptr, &found);
  folders.insert(folders.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
}

/// The site-packages folder that this module is installed in, as a pattern; empty if it is in none.
/// Nothing else tells of a virtual environment that has not been activated.
inline std::string own_packages() {
  static const char in_this_module = 0;
  constexpr std::string_view ending = "-packages/";
  const std::string module = library::path_of(&in_this_module);
  const std::size_t at = module.rfind(ending);
  std::string pattern;
  if (at == std::string::npos) return pattern;
  for (const char letter : module.substr(0, at + ending.size() - 1)) {
    if (letter != '/') pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

/// The folders in which pip keeps CUPTI, under those of `prefixes` and PYTHONPATH.
inline std::vector<std::string> pip_folders(const std::vector<std::string>& prefixes) {
  std::vector<std::string> patterns, folders;
  for (const std::string& prefix : prefixes) {
    if (!prefix.empty()) patterns.push_back(prefix + "/lib/python3*/*-packages");
  }
  const std::string path = environment("PYTHONPATH");
  for (std::size_t from = 0, to = 0; from < path.size(); from = to + 1) {
    to = std::min(path.find(':', from), path.size());
    if (path[from] == '/') patterns.push_back(path.substr(from, to - from));
  }
  for (const std::string& packages : patterns) add_pip_folders(folders, packages);
  return folders;
}

/// Each with its final slash. One is empty, which stands for the loader's path.
inline std::vector<std::string> cupti_folders() {
  std::vector<std::string> folders;
  // First, as that is the copy which PyTorch loads, and so wins among equals.
  if (const std::string own = own_packages(); !own.empty()) add_pip_folders(folders, own);
  folders.emplace_back();
  const char* const linked = if_linked(&linked_cupti_folder[0]);
  if (linked != nullptr) folders.push_back(std::string{linked} + '/');
  const std::string conda = environment("CONDA_PREFIX");
  for (const std::string& root : {environment("CUDA_HOME"), environment("CUDA_PATH"), conda,
                                  std::string{"/usr/local/cuda"}}) {
    if (root.empty()) continue;
    for (const char* inside : {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"}) {
      folders.push_back(root + inside);
    }
  }
  const std::string program = link_target("/proc/self/exe");
  const std::string home = environment("HOME");
  const std::size_t bin = program.rfind("/bin/");
  for (std::string& folder : pip_folders({environment("VIRTUAL_ENV"), conda,
                                          bin != std::string::npos ? program.substr(0, bin) : "",
                                          home.empty() ? "" : home + "/.local", "/usr/local"})) {
    folders.push_back(std::move(folder));
  }
  return folders;
}

inline std::string open_cupti(cupti_api& api, const std::string& path) {
  const library file = library::open(path);
  if (file) return api.bind(file);
  return "CUPTI could not be loaded from " + path + " (" + library::last_error() + ')';
}

struct cupti_candidate {
  std::string path;
  std::uint32_t version;
  const cupti::release* release;
};

/// The one that supports the most cards, then does the least harm, then is the newest.
inline const cupti_candidate& best_of(const vector<cupti_candidate>& found) {
  const auto differs = [&](const cupti_candidate& each) {
    constexpr int old_card = 70, new_card = 100;
    const cupti::release& first = *found.front().release;
    return each.release->supports(old_card) != first.supports(old_card) ||
           each.release->supports(new_card) != first.supports(new_card);
  };
  const vector<int> cards =
      std::any_of(found.begin(), found.end(), differs) ? capabilities_of_cards() : vector<int>{};
  const auto rank = [&](const cupti_candidate& each) {
    unsigned harm = each.release->harm();
    for (const int card : cards) harm += each.release->supports(card) ? 0U : 256U;
    return pair_key(harm, ~each.version);
  };
  return *std::min_element(found.begin(), found.end(),
                           [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
}

inline std::string try_folders(cupti_api& best, const std::vector<std::string>& names) {
  std::string places = "the loader's path", refusals;
  vector<cupti_candidate> found;
  for (const std::string& folder : cupti_folders()) {
    for (const std::string& name : names) {
      library file = library::open(folder + name);
      if (!file) continue;
      cupti_api tried{};
      const std::string why = tried.bind(file);
      file.close();
      if (why.empty()) found.push_back({folder + name, tried.version, tried.release});
      if (!why.empty()) add_reason(refusals, concat({folder, name, ": ", why}));
    }
    if (!folder.empty() && ::access(folder.c_str(), F_OK) == 0) places += ", " + folder;
  }
  if (!found.empty()) return open_cupti(best, best_of(found).path);
  if (!refusals.empty()) return refusals + "; set BUSYTIME_CUPTI to the path of another";
  return names.front() + " was not found in " + places + "; set BUSYTIME_CUPTI to its path";
}

inline constexpr std::array cupti_names{"libcupti.so.13", "libcupti.so.12"};

inline bool is_cupti_loaded() {
  bool found = false;
  for (const char* name : cupti_names) {
    library loaded = library::already_loaded(name);
    found = found || loaded;
    loaded.close();
  }
  return found;
}

/// A copy that is loaded already is the only choice, as two do not work in one process.
inline std::string search_for_cupti(cupti_api& best, int driver_version) {
  constexpr int driver_13 = 13000;
  std::vector<std::string> names(cupti_names.begin(), cupti_names.end());
  // Another thread may be searching too, and a copy that it is only trying out does not count.
  static std::atomic<int> searches{0};
  for (const std::string& name : names) {
    library loaded = library::already_loaded(name);
    if (loaded && searches == 0) return best.bind(loaded);
    loaded.close();
  }
  if (driver_version < driver_13) names.erase(names.begin());
  ++searches;
  std::string why = try_folders(best, names);
  --searches;
  return why;
}

/// Loads the library at `chosen`, or searches if that is empty. Returns why it failed, or nothing.
inline std::string load_cupti(cupti_api& api, const std::string& chosen, int driver_version) {
  return chosen.empty() ? search_for_cupti(api, driver_version) : open_cupti(api, chosen);
}

BUSYTIME_END_DETAIL
