// Names and other things that are said once, on their way to the analysis.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "../base/containers.hpp"
#include "../base/lock.hpp"
#include "../base/warnings.hpp"
#include "../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

/// Sets `done`, and is true for the one caller that found it clear. Later callers only read it.
inline bool is_first(std::atomic<bool>& done) {
  return !done.load(std::memory_order_relaxed) && !done.exchange(true);
}

/// Safe on any thread. No call to CUDA or CUPTI is made under its mutex.
class definitions {
 public:
  std::uint32_t text(std::string_view value) {
    const lock held{mutex};
    const std::uint32_t known = texts_.find(value);
    if (known != none) return known;
    texts_.add(value);
    return size32(texts_) - 1;
  }

  template <class Record>
  void add(std::vector<Record> batch::*list, Record record) {
    const lock held{mutex};
    (waiting_.*list).push_back(std::move(record));
  }

  void warn(const std::string& text) {
    const lock held{mutex};
    warnings_.add(text);
  }

  void warn_of_limit(std::atomic<bool>& warned, std::size_t most, const char* what) {
    if (!is_first(warned)) return;
    const lock held{mutex};
    warnings_.limit_reached(most, what);
  }

  std::vector<std::string> warnings() {
    const lock held{mutex};
    return warnings_.texts();
  }

  void move_into(batch& target) {
    const lock held{mutex};
    for (; texts_sent_ < texts_.size(); ++texts_sent_) target.texts.push_back(texts_[texts_sent_]);
    target.sites.swap(waiting_.sites);
    target.works.swap(waiting_.works);
    target.devices.swap(waiting_.devices);
    target.stream_names.swap(waiting_.stream_names);
  }

  std::mutex mutex;

 private:
  text_index texts_;
  std::uint32_t texts_sent_ = 0;
  batch waiting_;
  warning_list warnings_;
};

BUSYTIME_END_DETAIL
