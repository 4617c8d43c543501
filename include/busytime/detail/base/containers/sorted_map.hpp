// A map for up to some thousand keys that is quick to compile.
#pragma once

#include "owned.hpp"

BUSYTIME_BEGIN_DETAIL

/// Entries stay where they are, and are visited in the order of their keys.
template <class Key, class Value>
class sorted_map {
 public:
  struct entry {
    Key key;
    Value value;
  };

  struct iterator {
    const owned<entry>* at;
    BUSYTIME_INLINE entry& operator*() const { return **at; }
    BUSYTIME_INLINE void operator++() { ++at; }
    BUSYTIME_INLINE bool operator!=(iterator other) const { return at != other.at; }
  };

  [[nodiscard]] BUSYTIME_INLINE iterator begin() const { return {entries_.begin()}; }
  [[nodiscard]] BUSYTIME_INLINE iterator end() const { return {entries_.end()}; }
  [[nodiscard]] BUSYTIME_INLINE std::size_t size() const { return entries_.size(); }

  /// Null if there is none.
  [[nodiscard]] Value* find(const Key& key) const {
    const std::size_t at = place_of(key);
    return at == size() || key < entries_[at]->key ? nullptr : &entries_[at]->value;
  }

  Value& operator[](const Key& key) {
    if (Value* found = find(key)) return *found;
    return (*entries_.insert(entries_.begin() + place_of(key), owned{new entry{key, {}}}))->value;
  }

  /// The key must be there.
  void erase(const Key& key) { entries_.erase(entries_.begin() + place_of(key)); }

 private:
  [[nodiscard]] std::size_t place_of(const Key& key) const {
    std::size_t low = 0;
    for (std::size_t high = size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      entries_[middle]->key < key ? low = middle + 1 : high = middle;
    }
    return low;
  }

  vector<owned<entry>> entries_;
};

BUSYTIME_END_DETAIL
