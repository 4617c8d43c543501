// A component's own state for each thread, where a thread_local won't do: it is large, has a
// destructor, or must outlive its thread to serve a later one.
#pragma once

#include <array>

#include "thread_state.hpp"

BUSYTIME_BEGIN_DETAIL

/// Only a thread itself may use its value. Values are made on first use, and never freed.
template <class Value>
class per_thread {
 public:
  Value& operator[](const thread_state& me) {
    Value*& own = values_[me.number];
    if (own == nullptr) own = new Value{};
    return *own;
  }

 private:
  std::array<Value*, limit::threads> values_{};
};

BUSYTIME_END_DETAIL
