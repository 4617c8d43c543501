// The paths of scope names. Finding a known one takes no lock, allocation or copy.
#pragma once

#include <atomic>
#include <cstring>
#include <string>
#include <string_view>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../base/numbered_families.hpp"
#include "../definitions.hpp"
#include "../diagnostics.hpp"
#include "../period_quota.hpp"

BUSYTIME_BEGIN_DETAIL

struct site {
  std::string name;
  std::uint32_t id, parent, depth;
  bool is_family = false;  ///< it stands for all the names that match its own, a pattern
};

/// Where a scope comes from: a place in the source, or an NVTX domain. Any part may be null.
struct site_origin {
  const char* file = nullptr;
  int line = 0;
  const char* domain = nullptr;
};

class site_table {
 public:
  site_table(definitions& defined, diagnostics& log) : defined_{defined}, log_{log} {
    by_id_[root_site] = &root_;
  }

  [[nodiscard]] const site& root() const { return root_; }

  /// The root, for an id that was never given out.
  [[nodiscard]] const site& by_id(std::uint32_t id) const {
    const site* found =
        id < std::size(by_id_) ? by_id_[id].load(std::memory_order_acquire) : nullptr;
    return found != nullptr ? *found : root_;
  }

  /// Past a limit, the overflow site; inside that, null.
  const site* child(const site& parent, std::string_view name, const site_origin& origin) {
    if (name.size() <= limit::name_length) {
      if (const site* known = slots_[find(parent.id, name)].load(std::memory_order_acquire)) {
        if (is(*known, parent.id, name)) return known;
      }
    }
    return add(parent, name, origin);
  }

  void reset() {
    quota_.reset();
    warned_of_count_ = warned_of_depth_ = warned_of_length_ = false;
  }

 private:
  static constexpr unsigned slot_bits = 17, slot_count = 1U << slot_bits;
  static constexpr std::uint32_t most_sites = period_quota::periods * limit::paths;
  static constexpr std::uint32_t reserve = limit::paths / 16;  ///< of paths, when families merge
  static_assert(2 * most_sites <= slot_count);

  template <class Word>
  static std::uint64_t load(const char* at) {
    Word word;
    std::memcpy(&word, at, sizeof word);
    return word;
  }

  static std::size_t home(std::uint32_t parent, std::string_view name) {
    const char* const text = name.data();
    const std::size_t size = name.size();
    std::uint64_t hash = (std::uint64_t{parent} << 16U | size) * golden_ratio;
    const auto mix = [&hash](std::uint64_t word) {
      hash = (hash ^ hash >> 29U ^ word) * golden_ratio;
    };
    if (size >= 8) {
      for (std::size_t at = 0; at + 8 < size; at += 8) mix(load<std::uint64_t>(text + at));
      mix(load<std::uint64_t>(text + size - 8));
    } else if (size >= 4) {
      mix(load<std::uint32_t>(text) << 32U | load<std::uint32_t>(text + size - 4));
    } else {
      for (const char letter : name) mix(static_cast<unsigned char>(letter));
    }
    return hash >> (64 - slot_bits);
  }

  static bool is(const site& known, std::uint32_t parent, std::string_view name) {
    return known.parent == parent && known.name == name;
  }

  /// The slot that holds the site, or the free one where it would go.
  [[nodiscard]] std::size_t find(std::uint32_t parent, std::string_view name) const {
    for (std::size_t at = home(parent, name);; at = (at + 1) % slot_count) {
      const site* known = slots_[at].load(std::memory_order_acquire);
      if (known == nullptr || is(*known, parent, name)) return at;
    }
  }

  [[gnu::noinline]] const site* add(const site& parent, std::string_view name,
                                    const site_origin& origin) {
    if (&parent == overflow_.load(std::memory_order_acquire)) return nullptr;
    if (name.size() > limit::name_length) {
      return overflow(warned_of_length_, limit::name_length, "bytes in a scope's name");
    }
    if (parent.depth >= limit::depth) {
      return overflow(warned_of_depth_, limit::depth, "levels of scopes");
    }
    std::string pattern;
    if (has_families_ && is_numbered(name)) {
      pattern = name_pattern(name);
      const site* known = slots_[find(parent.id, pattern)].load(std::memory_order_acquire);
      if (known != nullptr && known->is_family && is(*known, parent.id, pattern)) return known;
    }
    if (quota_.has_room()) {
      const lock held{mutex_};
      if (!quota_.has_room_for(reserve) && count_ >= next_merge_) merge_families();
      if (has_families_ && pattern.empty() && is_numbered(name)) pattern = name_pattern(name);
      if (families_.is_merged(pattern)) name = pattern;
      std::atomic<const site*>& slot = slots_[find(parent.id, name)];
      if (slot == nullptr && quota_.has_room()) {
        slot = define(parent, name, origin);
        quota_.take();
      }
      if (slot != nullptr) return slot;
    }
    return overflow(warned_of_count_, limit::paths, "distinct scope paths");
  }

  void merge_families() {
    next_merge_ = count_ + reserve / 2;
    const numbered_families::choice merged =
        families_.merge_more(count_, [this](std::uint32_t id) -> const site& { return by_id(id); });
    quota_.give_back(merged.freed);
    for (const std::string& pattern : merged.patterns) defined_.add(&batch::merged_names, pattern);
    if (merged.patterns.empty() || has_families_.exchange(true)) return;
    log_.warn(
        concat({"near the limit of ", std::to_string(limit::paths),
                " scope paths, names that differ only by a number were merged into rows such as \"",
                merged.patterns.front(), "\""}));
  }

  const site* overflow(std::atomic<bool>& warned, std::size_t most, const char* what) {
    log_.warn_of_limit(warned, most, what);
    if (const site* known = overflow_.load(std::memory_order_acquire)) return known;
    const lock held{mutex_};
    if (overflow_ == nullptr) overflow_ = define(root_, overflow_name, {});
    return overflow_;
  }

  const site* define(const site& parent, std::string_view name, const site_origin& origin) {
    auto made = make_owned<site>(site{std::string{name}, count_ + 1, parent.id, parent.depth + 1,
                                      families_.is_merged(name)});
    defined_.add(&batch::sites, {parent.id, made->name, origin.file != nullptr ? origin.file : "",
                                 origin.line, origin.domain != nullptr ? origin.domain : ""});
    by_id_[++count_] = made.get();
    return made.release();
  }

  definitions& defined_;
  diagnostics& log_;
  mutex mutex_{lock_rank::table};
  period_quota quota_{limit::paths};
  const site root_{"", root_site, root_site, 0};
  std::atomic<const site*> overflow_{nullptr};
  std::uint32_t count_ = 0, next_merge_ = 0;
  numbered_families families_;
  std::atomic<bool> has_families_{false};
  std::atomic<bool> warned_of_length_{false}, warned_of_depth_{false}, warned_of_count_{false};
  std::atomic<const site*> slots_[slot_count]{};
  std::atomic<const site*> by_id_[most_sites + 2]{};
};

BUSYTIME_END_DETAIL
