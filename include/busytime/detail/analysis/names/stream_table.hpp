// The streams that reports list. Only live streams count towards the limit.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "../../../measurement.hpp"
#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../base/sorting.hpp"
#include "../../base/warnings.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

/// For each stream index, the index that stands for it from now on.
using stream_merges = vector<std::uint32_t>;

/// A stream is retired when it is destroyed, and from a reset until its next operation. A retired
/// stream keeps its index until `make_room` merges it into a row that its device's streams share.
class stream_table {
 public:
  explicit stream_table(warning_list& warnings) : warnings_{warnings} {}

  /// The index for an operation that was launched into the stream `key` at `launched`.
  std::uint32_t use(std::uint64_t key, std::uint32_t device, nanoseconds launched) {
    std::uint32_t index = by_key_.get(key);
    if (index != none && streams_[index].current && launched < streams_[index].destroyed_at) {
      return index;
    }
    // A key that is used after its destruction belongs to a new stream.
    const nanoseconds destroyed_at =
        index != none ? streams_[index].destroyed_at : context_destroyed_at(key);
    const bool live = destroyed_at == never || launched >= destroyed_at;
    const bool current = launched >= reset_at_;
    if (live && current && live_rows_ >= limit::streams) {
      if (!std::exchange(warned_, true)) warnings_.limit_reached(limit::streams, "live streams");
      return shared_row(device, false, true);
    }
    if (index == none) index = add(key);
    stream& used = streams_[index];
    used.device = device;
    if (used.first_use == 0) used.first_use = ++uses_;
    if (!current) return index;
    used.current = true;
    if (!live) return index;
    if (std::exchange(used.destroyed_at, never) != never && used.name) ++live_names_;
    ++live_rows_;
    return index;
  }

  void set_legacy(std::uint32_t index) { streams_[index].legacy = true; }

  void set_name(const stream_name_record& named) {
    std::uint32_t index = by_key_.get(named.stream);
    const bool live = (index != none ? streams_[index].destroyed_at
                                     : context_destroyed_at(named.stream)) == never;
    if (live && (index == none || !streams_[index].name)) {
      if (live_names_ >= limit::stream_names) return;
      ++live_names_;
    }
    if (index == none) index = add(named.stream);
    streams_[index].name = named.name;
  }

  /// Work that was queued in the stream may still come, so even an unknown one is remembered.
  void destroy(std::uint64_t key, nanoseconds time) {
    const std::uint32_t known = by_key_.get(key);
    destroy(streams_[known != none ? known : add(key)], time);
  }

  void destroy_context(std::uint32_t context, nanoseconds time) {
    for (std::uint32_t i = 0; i < streams_.extent(); ++i) {
      stream& each = streams_[i];
      if (each.single && high_half(each.key) == context && each.destroyed_at == never) {
        destroy(each, time);
      }
    }
    destroy(stream_key(context, none), time);  // it stands for the streams not yet seen
  }

  void reset(nanoseconds time) {
    for (std::uint32_t i = 0; i < streams_.extent(); ++i) streams_[i].current = false;
    reset_at_ = time;
    live_rows_ = 0;
    warned_ = false;
    make_room_at_ = 0;
  }

  [[nodiscard]] std::uint32_t extent() const { return streams_.extent(); }
  /// `none` if the table does not hold the stream.
  [[nodiscard]] std::uint32_t find(std::uint64_t key) const { return by_key_.get(key); }

  /// Making room rewrites all totals, so it is done for many streams at a time.
  [[nodiscard]] bool needs_room(nanoseconds known) const {
    return streams_.size() > limit::streams &&
           (streams_.size() >= make_room_at_ || known > retry_at_);
  }

  /// Frees the streams that retired first, except those `in_use`. Every operation launched before
  /// `known` has come. The result is empty if no total has to change.
  stream_merges make_room(const vector<bool>& in_use, nanoseconds known, nanoseconds now) {
    vector<std::uint32_t> retired;
    std::size_t rows = 0;
    for (std::uint32_t i = 0; i < streams_.extent(); ++i) {
      const stream& each = streams_[i];
      rows += each.single && each.first_use != 0 ? 1U : 0U;
      if (each.single && (each.destroyed_at != never || (!each.current && !each.name))) {
        retired.push_back(i);
      }
    }
    sort_by_key(retired, [this](std::uint32_t index) { return retired_at(index); });

    vector<std::uint32_t> freed;
    for (std::size_t i = 0; i < retired.size(); ++i) {
      const std::size_t newer = retired.size() - i - 1;
      const bool may_get_work = retired_at(retired[i]) >= known && newer < most_retired;
      const bool keeps_row =
          streams_[retired[i]].first_use != 0 && (rows <= limit::streams || newer < kept_retired);
      if (!in_use[retired[i]] && !may_get_work && !keeps_row) freed.push_back(retired[i]);
    }
    stream_merges merges = merge_and_free(freed);
    make_room_at_ = streams_.size() + std::max(kept_retired, streams_.size() / 4);
    retry_at_ = retired.size() - freed.size() > kept_retired ? now + 100 * millisecond : never;
    return merges;
  }

  [[nodiscard]] stream_id id_of(std::uint32_t index) const {
    const stream& entry = streams_[index];
    stream_id id{static_cast<int>(entry.device), low_half(entry.key), entry.name};
    if (!id.name && entry.legacy) id.name = "default";
    return id;
  }

  /// Sorts streams by device and id, with a device's shared rows last.
  [[nodiscard]] std::uint64_t sort_key(std::uint32_t index) const {
    return pair_key(streams_[index].device, low_half(streams_[index].key) - 1);
  }

  /// The streams that have had operations, in the order of their first. Of those that had none
  /// since the last reset, only the live ones, unless `all`.
  [[nodiscard]] vector<std::uint32_t> listed(bool all) const {
    vector<std::uint32_t> found;
    for (std::uint32_t i = 0; i < streams_.extent(); ++i) {
      const stream& each = streams_[i];
      const bool live = each.single && each.destroyed_at == never;
      if (each.current || (each.first_use != 0 && (live || all))) found.push_back(i);
    }
    sort_by_key(found, [this](std::uint32_t index) { return streams_[index].first_use; });
    return found;
  }

 private:
  struct stream {
    std::uint64_t key = 0;
    std::optional<std::string> name;
    nanoseconds destroyed_at = never;
    std::uint64_t first_use = 0;  ///< counts up from 1; 0 if it has had no operation
    std::uint32_t device = 0;
    bool single = false;   ///< false for a shared row and for a free index
    bool current = false;  ///< it has had an operation that was launched since the last reset
    bool legacy = false;
  };

  /// The streams that retired last keep their rows: a report often follows a stream's end.
  static constexpr std::size_t kept_retired = limit::streams / 4;
  /// Bounds memory while a persistent kernel keeps `known` from advancing.
  static constexpr std::size_t most_retired = 16 * std::size_t{limit::streams};

  [[nodiscard]] nanoseconds context_destroyed_at(std::uint64_t key) const {
    const std::uint32_t context = by_key_.get(stream_key(high_half(key), none));
    return context != none ? streams_[context].destroyed_at : never;
  }

  [[nodiscard]] nanoseconds retired_at(std::uint32_t index) const {
    return streams_[index].destroyed_at != never ? streams_[index].destroyed_at : reset_at_;
  }

  std::uint32_t add(std::uint64_t key) {
    const nanoseconds destroyed_at = context_destroyed_at(key);
    const std::uint32_t index = streams_.acquire();
    streams_[index] = {key, std::nullopt, destroyed_at, 0, 0, true};
    by_key_.set(key, index);
    return index;
  }

  void destroy(stream& ended, nanoseconds time) {
    if (std::exchange(ended.destroyed_at, time) != never) return;
    live_rows_ -= ended.current ? 1U : 0U;
    live_names_ -= ended.name ? 1U : 0U;
  }

  std::uint32_t shared_row(std::uint32_t device, bool of_destroyed, bool current) {
    const std::uint64_t key = pair_key(device, of_destroyed ? 1 : 0);
    std::uint32_t index = shared_rows_.get(key);
    if (index == none) {
      shared_rows_.set(key, index = streams_.acquire());
      streams_[index] = {0, of_destroyed ? "(destroyed)" : overflow_name, never, ++uses_, device};
    }
    streams_[index].current |= current;
    return index;
  }

  stream_merges merge_and_free(const vector<std::uint32_t>& freed) {
    stream_merges merges;
    for (const std::uint32_t index : freed) {
      const stream gone = streams_[index];
      if (gone.first_use == 0) continue;
      const std::uint32_t into = shared_row(gone.device, gone.destroyed_at != never, gone.current);
      while (merges.size() < streams_.extent()) merges.push_back(size32(merges));
      merges[index] = into;
    }
    for (const std::uint32_t index : freed) {
      by_key_.erase(streams_[index].key);
      streams_[index] = {};
      streams_.release(index);
    }
    return merges;
  }

  warning_list& warnings_;
  pool<stream> streams_;
  index_map by_key_, shared_rows_;
  std::uint32_t live_rows_ = 0, live_names_ = 0;
  std::uint64_t uses_ = 0;
  std::size_t make_room_at_ = 0;
  nanoseconds reset_at_ = -never, retry_at_ = never;
  bool warned_ = false;
};

BUSYTIME_END_DETAIL
