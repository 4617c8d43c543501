// The threads that are capturing a graph, and the open scope calls that its nodes are made in.
#pragma once

#include <algorithm>
#include <memory>

#include "../names/catalog.hpp"
#include "../totals/scope_call.hpp"

BUSYTIME_BEGIN_DETAIL

class graph_captures {
 public:
  explicit graph_captures(const catalog& names) : names_{names} {}

  void begin(std::uint16_t thread, nanoseconds time) {
    if (thread >= threads_.size()) threads_.resize(thread + 1U);
    if (threads_[thread].count++ == 0) threads_[thread].began = time;
  }
  void end(std::uint16_t thread) {
    if (is_capturing(thread)) --threads_[thread].count;
  }
  void end_thread(std::uint16_t thread) {
    if (is_capturing(thread)) threads_[thread].count = 0;
  }

  [[nodiscard]] bool is_capturing(std::uint16_t thread) const {
    return thread < threads_.size() && threads_[thread].count > 0;
  }

  /// Of the scope call `index` and those around it, the ones that were opened since the thread's
  /// capture began, or since the graph was created if the thread is not capturing. XLA makes a
  /// product's child graph inside the product's range, so there it is all of XLA's and no others.
  std::shared_ptr<const captured_scope> scopes_of_node(std::uint32_t index, scope_call_pool& calls,
                                                       std::uint16_t thread,
                                                       nanoseconds graph_began) {
    while (index != none && calls[index].depth > limit::depth) index = calls[index].parent;
    if (index != none && names_.is_of_xla(calls[index].row))
      return captured(index, calls, -never, true);
    return captured(index, calls,
                    std::min(is_capturing(thread) ? threads_[thread].began : never, graph_began),
                    false);
  }

 private:
  struct thread_captures {
    std::uint32_t count = 0;
    nanoseconds began = 0;
  };

  // NOLINTNEXTLINE(misc-no-recursion): bounded by limit::depth
  std::shared_ptr<const captured_scope> captured(std::uint32_t index, scope_call_pool& calls,
                                                 nanoseconds since, bool of_xla) {
    if (index == none || calls[index].opened < since || calls[index].continuation) return nullptr;
    scope_call& open = calls[index];
    if (of_xla && !names_.is_of_xla(open.row)) return nullptr;
    open.in_capture = true;
    if (!open.captured) {
      open.captured = std::make_shared<captured_scope>(
          captured_scope{captured(open.parent, calls, since, of_xla), open.row, ++serials_,
                         open.declared, of_xla});
    }
    return open.captured;
  }

  const catalog& names_;
  vector<thread_captures> threads_;
  std::uint32_t serials_ = 0;
};

BUSYTIME_END_DETAIL
