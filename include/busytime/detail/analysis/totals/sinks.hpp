// Where calls and operations go once they have been attributed.
#pragma once

#include "scope_call.hpp"

BUSYTIME_BEGIN_DETAIL

/// Gets each scope call once, when all its work has been accumulated. Inner calls come first.
class call_sink {
 public:
  virtual void on_call(const scope_call_state& call, const scope_call_pool& calls) = 0;

 protected:
  ~call_sink() = default;
};

/// Gets each operation once, in order of their start, and the waits for the host before them.
class operation_sink {
 public:
  virtual void on_operation(const operation& op) = 0;
  /// The scope call `call` had a gap from `from` to `to`, as `op` had not been launched. With
  /// `none`, it was the device's gap, outside every scope; that may come in several pieces.
  virtual void on_host_gap(const operation& op, std::uint32_t call, nanoseconds from,
                           nanoseconds to) = 0;

 protected:
  ~operation_sink() = default;
};

BUSYTIME_END_DETAIL
