// A vector that is quick to compile. Without optimisation, each kind of std::vector emits about a
// hundred functions, and the engine has over a hundred kinds. This one emits two or three.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <new>
#include <type_traits>

#include "../../../version.hpp"

// What is inlined emits no function, also without optimisation.
#define BUSYTIME_INLINE [[gnu::always_inline]]
#ifdef __OPTIMIZE__
#define BUSYTIME_RARE [[gnu::noinline, gnu::cold]]
#else
#define BUSYTIME_RARE BUSYTIME_INLINE
#endif

BUSYTIME_BEGIN_DETAIL

/// Has the members of std::vector that the engine uses, with their meaning. Moving an item must not
/// throw. Where a public struct holds a std::vector of the same items, use that.
template <class T>
class vector {
 public:
  using value_type = T;

  vector() = default;
  explicit vector(std::size_t count) : vector() { resize(count); }
  vector(std::size_t count, const T& item) : vector() { resize(count, item); }
  vector(const T* first, const T* last) : vector() { append(first, last); }
  vector(std::initializer_list<T> items) : vector(items.begin(), items.end()) {}
  BUSYTIME_INLINE vector(const vector& other) : vector() { append(other.begin_, other.end_); }
  BUSYTIME_INLINE vector(vector&& other) noexcept { swap(other); }
  BUSYTIME_INLINE vector& operator=(const vector& other) {
    if (this == &other) return *this;
    clear();
    append(other.begin_, other.end_);
    return *this;
  }
  BUSYTIME_INLINE vector& operator=(vector&& other) noexcept {
    vector taken;
    taken.swap(other);
    swap(taken);
    return *this;
  }
  ~vector() {
    clear();
    ::operator delete(begin_);
  }

  [[nodiscard]] BUSYTIME_INLINE std::size_t size() const {
    return static_cast<std::size_t>(end_ - begin_);
  }
  [[nodiscard]] BUSYTIME_INLINE std::size_t capacity() const {
    return static_cast<std::size_t>(limit_ - begin_);
  }
  [[nodiscard]] BUSYTIME_INLINE bool empty() const { return begin_ == end_; }

  BUSYTIME_INLINE T* data() { return begin_; }
  BUSYTIME_INLINE T* begin() { return begin_; }
  BUSYTIME_INLINE T* end() { return end_; }
  BUSYTIME_INLINE T& operator[](std::size_t index) { return *checked(begin_ + index); }
  BUSYTIME_INLINE T& front() { return *checked(begin_); }
  BUSYTIME_INLINE T& back() { return *checked(end_ - 1); }
  [[nodiscard]] BUSYTIME_INLINE const T* data() const { return begin_; }
  [[nodiscard]] BUSYTIME_INLINE const T* begin() const { return begin_; }
  [[nodiscard]] BUSYTIME_INLINE const T* end() const { return end_; }
  BUSYTIME_INLINE const T& operator[](std::size_t index) const { return *checked(begin_ + index); }
  [[nodiscard]] BUSYTIME_INLINE const T& front() const { return *checked(begin_); }
  [[nodiscard]] BUSYTIME_INLINE const T& back() const { return *checked(end_ - 1); }

  bool operator==(const vector& other) const {
    if (size() != other.size()) return false;
    for (std::size_t i = 0; i < size(); ++i) {
      if (!(begin_[i] == other.begin_[i])) return false;
    }
    return true;
  }

  BUSYTIME_INLINE void push_back(const T& item) { emplace_back(item); }
  BUSYTIME_INLINE void push_back(T&& item) { emplace_back(static_cast<T&&>(item)); }

  /// An argument may be one of the items.
  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (end_ != limit_) {
      new (end_) T(static_cast<Arguments&&>(arguments)...);
    } else {
      grow_with(static_cast<Arguments&&>(arguments)...);
    }
    return *end_++;
  }

  /// Of items that are not this vector's.
  void append(const T* first, const T* last) {
    const auto count = static_cast<std::size_t>(last - first);
    reserve(size() + count);
    if constexpr (std::is_trivially_copyable_v<T>) {
      if (count != 0) std::memcpy(static_cast<void*>(end_), first, count * item_size);
      end_ += count;
    } else {
      for (; first != last; ++first, ++end_) new (end_) T(*first);
    }
  }
  BUSYTIME_INLINE void append(const vector& other) { append(other.begin_, other.end_); }

  T* insert(const T* before, T item) {
    const std::ptrdiff_t index = before - begin_;
    emplace_back(static_cast<T&&>(item));
    T* at = end_ - 1;
    item = static_cast<T&&>(*at);
    for (; at != begin_ + index; --at) *at = static_cast<T&&>(at[-1]);
    *at = static_cast<T&&>(item);
    return at;
  }

  T* erase(T* first, T* last) {
    if (first == last) return first;
    T* to = first;
    while (last != end_) *to++ = static_cast<T&&>(*last++);
    end_at(to);
    return first;
  }
  BUSYTIME_INLINE T* erase(T* item) { return erase(item, item + 1); }

  template <class Predicate>
  void erase_if(Predicate goes) {
    T* to = begin_;
    for (T* from = begin_; from != end_; ++from) {
      if (goes(*from)) continue;
      if (to != from) *to = static_cast<T&&>(*from);
      ++to;
    }
    end_at(to);
  }

  BUSYTIME_INLINE void pop_back() { end_at(checked(end_ - 1)); }
  BUSYTIME_INLINE void clear() { end_at(begin_); }

  void resize(std::size_t count) {
    reserve(count);
    for (; end_ < begin_ + count; ++end_) new (end_) T();
    end_at(begin_ + count);
  }
  void resize(std::size_t count, T item) {
    reserve(count);
    for (; end_ < begin_ + count; ++end_) new (end_) T(item);
    end_at(begin_ + count);
  }
  BUSYTIME_INLINE void assign(std::size_t count, const T& item) {
    clear();
    resize(count, item);
  }

  /// It at least doubles the size, so a series of calls takes linear time.
  void reserve(std::size_t count) {
    if (count <= capacity()) return;
    vector larger;
    larger.allocate(count, *this);
    move_into(larger);
  }

  BUSYTIME_INLINE void swap(vector& other) noexcept {
    T *const begin = begin_, *const end = end_, *const limit = limit_;
    begin_ = other.begin_, end_ = other.end_, limit_ = other.limit_;
    other.begin_ = begin, other.end_ = end, other.limit_ = limit;
  }

 private:
  static constexpr std::size_t item_size = sizeof(T);  // NOLINT(bugprone-sizeof-expression)

  BUSYTIME_INLINE T* checked(T* item) const {
#ifdef _GLIBCXX_ASSERTIONS
    if (item < begin_ || item >= end_) std::abort();
#endif
    return item;
  }

  BUSYTIME_INLINE void end_at(T* last) {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      while (end_ != last) (--end_)->~T();
    }
    end_ = last;
  }

  BUSYTIME_INLINE void allocate(std::size_t count, const vector& replaced) {
    static_assert(alignof(T) <= alignof(std::max_align_t));
    constexpr std::size_t most = ~std::size_t{0} / 2 / item_size;
    if (count < 2 * replaced.size()) count = 2 * replaced.size();
    // No system has that many bytes, so this fails as running out of memory does.
    begin_ = end_ = static_cast<T*>(::operator new((count < most ? count : most) * item_size));
    limit_ = begin_ + count;
  }

  template <class... Arguments>
  BUSYTIME_RARE void grow_with(Arguments&&... arguments) {
    vector larger;
    larger.allocate(size() + 1, *this);
    new (larger.begin_ + size()) T(static_cast<Arguments&&>(arguments)...);
    move_into(larger);
  }

  /// Afterwards this vector has the room of `larger`, and that one has the old room.
  void move_into(vector& larger) noexcept {
    if constexpr (std::is_trivially_copyable_v<T>) {
      if (!empty()) std::memcpy(static_cast<void*>(larger.begin_), begin_, size() * item_size);
      larger.end_ += size();
    } else {
      for (T& item : *this) new (larger.end_++) T(static_cast<T&&>(item));
    }
    swap(larger);
  }

  T *begin_ = nullptr, *end_ = nullptr, *limit_ = nullptr;
};

BUSYTIME_END_DETAIL
