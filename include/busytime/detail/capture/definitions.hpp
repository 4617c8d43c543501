// Names, scope paths, kernels and devices, each defined once, on their way to the analysis.
#pragma once

#include <string>
#include <string_view>

#include "../base/containers.hpp"
#include "../base/mutex.hpp"
#include "../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

/// Safe on any thread.
class definitions {
 public:
  std::uint32_t text(std::string_view value) {
    const lock held{mutex_};
    const std::uint32_t known = texts_.find(value);
    if (known != none) return known;
    texts_.add(value);
    return size32(texts_) - 1;
  }

  template <class List>
  void add(List batch::*list, typename List::value_type record) {
    const lock held{mutex_};
    (waiting_.*list).push_back(std::move(record));
  }

  void move_into(batch& target) {
    const lock held{mutex_};
    for (; texts_sent_ < texts_.size(); ++texts_sent_) target.texts.push_back(texts_[texts_sent_]);
    target.merged_names.swap(waiting_.merged_names);
    target.sites.swap(waiting_.sites);
    target.works.swap(waiting_.works);
    target.lines.swap(waiting_.lines);
    target.devices.swap(waiting_.devices);
    target.stream_names.swap(waiting_.stream_names);
  }

 private:
  mutex mutex_{lock_rank::leaf};
  text_index texts_;
  std::uint32_t texts_sent_ = 0;
  batch waiting_;
};

BUSYTIME_END_DETAIL
