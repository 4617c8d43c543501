// std::unique_ptr without its tuple, of which each kind emits eighty functions.
#pragma once

#include "vector.hpp"

BUSYTIME_BEGIN_DETAIL

template <class T>
class owned {
 public:
  owned() = default;
  BUSYTIME_INLINE explicit owned(T* made) : item_{made} {}
  BUSYTIME_INLINE owned(owned&& other) noexcept : item_{other.release()} {}
  BUSYTIME_INLINE owned& operator=(owned&& other) noexcept {
    const owned replaced{release()};
    item_ = other.release();
    return *this;
  }
  owned(const owned&) = delete;
  owned& operator=(const owned&) = delete;
  ~owned() { delete item_; }

  BUSYTIME_INLINE explicit operator bool() const { return item_ != nullptr; }
  BUSYTIME_INLINE T* operator->() const { return item_; }
  BUSYTIME_INLINE T& operator*() const { return *item_; }
  [[nodiscard]] BUSYTIME_INLINE T* get() const { return item_; }

  BUSYTIME_INLINE T* release() {
    T* const item = item_;
    item_ = nullptr;
    return item;
  }

 private:
  T* item_ = nullptr;
};

template <class T, class... Arguments>
BUSYTIME_INLINE inline owned<T> make_owned(Arguments&&... arguments) {
  return owned<T>{new T(static_cast<Arguments&&>(arguments)...)};
}

BUSYTIME_END_DETAIL
