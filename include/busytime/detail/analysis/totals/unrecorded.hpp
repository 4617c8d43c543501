// GPU work that is known to exist, but that CUPTI has no record for.
#pragma once

#include <algorithm>
#include <string>

#include "../../base/containers/vector.hpp"
#include "../../records/losses.hpp"
#include "../names/catalog.hpp"

BUSYTIME_BEGIN_DETAIL

struct unrecorded_work {
  enum class origin : std::uint8_t {
    api_call,       ///< `name` is the call's text
    device_launch,  ///< `name` is the label of the kernel that can launch
    graph_body,     ///< a replay gave no record at all; `name` is the text of the launch call
    fault,          ///< `name` is the text of the error that ended the context
    in_flight,      ///< `name` is the label of a kernel whose times a fault took
  };

  origin from;
  std::uint32_t name;

  bool operator==(const unrecorded_work& other) const {
    return from == other.from && name == other.name;
  }
};

/// The first few distinct kinds of unrecorded work in a call, a row or a report.
class unrecorded_list {
 public:
  void add(const unrecorded_work& work) {
    if (items_.size() <= most_named && std::count(items_.begin(), items_.end(), work) == 0) {
      items_.push_back(work);
    }
  }
  void add(const unrecorded_list& other) {
    for (const unrecorded_work& work : other.items_) add(work);
  }
  void clear() { items_.clear(); }
  [[nodiscard]] bool empty() const { return items_.empty(); }

  void add_to(loss_set& lost, const catalog& names) const {
    for (std::size_t i = 0; i < items_.size(); ++i) {
      lost.add(loss::unrecorded,
               i < most_named ? reason_for(items_[i], names) : "more work has no record");
    }
  }

 private:
  static constexpr std::size_t most_named = 4, longest_name = 200;

  static std::string reason_for(const unrecorded_work& work, const catalog& names) {
    if (work.from == unrecorded_work::origin::api_call) {
      return "CUPTI has no record of the work of " + names.texts[work.name];
    }
    if (work.from == unrecorded_work::origin::graph_body) {
      return "CUPTI has no record of a " + names.texts[work.name] +
             " whose graph has conditional or child nodes";
    }
    if (work.from == unrecorded_work::origin::fault) {
      return "the GPU faulted with " + names.texts[work.name];
    }
    std::string kernel = names.label_of(work.name);
    if (kernel.size() > longest_name) kernel.replace(longest_name, std::string::npos, "...");
    if (work.from == unrecorded_work::origin::in_flight) return kernel + " may have been in flight";
    return "CUPTI has no record of the work that " + kernel + " launches from the device";
  }

  vector<unrecorded_work> items_;
};

BUSYTIME_END_DETAIL
