// The cheap header, for the many files that only open scopes. One file in the program includes
// <busytime/busytime.hpp>, which holds the engine; without it scopes do nothing.
#pragma once

#include <string_view>

#include "detail/abi/default_stream.h"
#include "detail/abi/link.hpp"
#include "ticket.hpp"

BUSYTIME_BEGIN

/// A name as an argument: anything that converts to std::string_view, or a null pointer.
class name_view {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  constexpr name_view(const char* name) noexcept
      : text_{name, name != nullptr ? std::string_view::traits_type::length(name) : 0} {}

  template <class Text, class = std::enable_if_t<std::is_convertible_v<Text, std::string_view> &&
                                                 !std::is_convertible_v<Text, const char*>>>
  constexpr name_view(Text&& name) noexcept  // NOLINT(bugprone-forwarding-reference-overload)
      : text_{of(static_cast<Text&&>(name))} {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] constexpr abi::text text() const noexcept { return text_; }

 private:
  static constexpr abi::text of(std::string_view name) noexcept {
    return {name.data(), name.size()};
  }

  abi::text text_;
};

/// Where a scope stands in the source; `here()` as a default argument gives the caller's place.
struct location {
  const char* file;
  int line;

  static constexpr location here(const char* in = __builtin_FILE(),
                                 int at = __builtin_LINE()) noexcept {
    return {in, at};
  }
};

/// For a scope that also takes the launches of the threads that have no scope of their own open.
struct all_threads_t {
  explicit all_threads_t() = default;
};
inline constexpr all_threads_t all_threads{};

/// What a scope's kernels do, as the program counts it: `{bytes, flops}`, or `{.items = tokens}`.
struct work {
  /// A double that braces can make of any arithmetic type, without an error for narrowing.
  class amount {
   public:
    // NOLINTBEGIN(google-explicit-constructor)
    template <class Number>
    constexpr amount(Number number) noexcept : value_{static_cast<double>(number)} {}
    constexpr operator double() const noexcept { return value_; }
    // NOLINTEND(google-explicit-constructor)

   private:
    double value_;
  };

  amount bytes = 0, flops = 0;
  amount items = 0;  ///< such as tokens, frames or rows
};

/// The scopes that were open on some thread. A plain value: copy it to any thread, at any time.
struct token {
  abi::position position;
};

BUSYTIME_END

BUSYTIME_BEGIN_DETAIL

// What stream 0 means is a template argument, so that files with different flags share no function
// body.
template <abi::size Default>
CUstream_st* explicit_stream(CUstream_st* stream) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's default streams are small integers
  return stream != nullptr ? stream : reinterpret_cast<CUstream_st*>(Default);
}

inline void declare(const abi::table& engine, abi::id call, work done) noexcept {
  if (done.bytes != 0 || done.flops != 0) engine.add_work(call, done.bytes, done.flops);
  if (done.items != 0) engine.add_items(call, done.items);
}

BUSYTIME_END_DETAIL

BUSYTIME_BEGIN_API

/// Charges the GPU work that this thread launches during its lifetime to `name`, which is copied.
/// Never throws, waits for the GPU or synchronises.
class scope {
 public:
  [[nodiscard]] explicit scope(name_view name, location at = location::here()) noexcept {
    open(name, nullptr, at, false);
  }

  /// Also records an event pair on `stream`, for `elapsed`. The stream filters nothing.
  template <abi::size Default = BUSYTIME_DEFAULT_STREAM>
  [[nodiscard]] scope(name_view name, CUstream_st* stream,
                      location at = location::here()) noexcept {
    open(name, detail::explicit_stream<Default>(stream), at, false);
  }

  /// Also takes the launches of every thread that has no scope of its own open. Of several such
  /// scopes the latest takes them, and the report warns unless it is nested in the others.
  [[nodiscard]] scope(name_view name, all_threads_t /*tag*/,
                      location at = location::here()) noexcept {
    open(name, nullptr, at, true);
  }

  template <abi::size Default = BUSYTIME_DEFAULT_STREAM>
  [[nodiscard]] scope(name_view name, CUstream_st* stream, all_threads_t /*tag*/,
                      location at = location::here()) noexcept {
    open(name, detail::explicit_stream<Default>(stream), at, true);
  }

  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
// g++ warns of a std::optional<scope> that was reset.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
  ~scope() {
    if (engine_ != nullptr) engine_->close(handle_, false);
  }
#pragma GCC diagnostic pop

  /// Adds to this call's declared work, which reports divide by its busy time.
  void add_work(work done) const noexcept {
    if (engine_ != nullptr && handle_.call != 0) detail::declare(*engine_, handle_.call, done);
  }

  /// Closes the scope now. The ticket gives this call's figures; a second call gives an empty one.
  ticket stop() noexcept {
    const abi::table* engine = engine_;
    engine_ = nullptr;
    if (engine != nullptr) engine->close(handle_, true);
    return ticket{engine, handle_};
  }

 private:
  void open(name_view name, CUstream_st* stream, location at, bool for_all) noexcept {
    if (engine_ != nullptr) handle_ = engine_->open(name.text(), stream, at.file, at.line, for_all);
  }

  const abi::table* engine_ = detail::running_engine();
  abi::handle handle_{};
};

/// Opens a scope that `pop` closes.
inline void push(name_view name, location at = location::here()) noexcept {
  if (const abi::table* engine = detail::running_engine()) {
    engine->push(name.text(), nullptr, at.file, at.line);
  }
}

/// The same with an event pair on `stream`.
template <abi::size Default = BUSYTIME_DEFAULT_STREAM>
void push(name_view name, CUstream_st* stream, location at = location::here()) noexcept {
  if (const abi::table* engine = detail::running_engine()) {
    engine->push(name.text(), detail::explicit_stream<Default>(stream), at.file, at.line);
  }
}

/// Closes this thread's latest `push`. False, with a warning in the report, if there is none.
inline bool pop() noexcept {
  const abi::table* engine = detail::running_engine();
  return engine == nullptr || engine->pop();
}

/// `scope::add_work` for this thread's innermost scope.
inline void add_work(work done) noexcept {
  if (const abi::table* engine = detail::running_engine()) detail::declare(*engine, 0, done);
}

/// The scopes that are open on this thread, for `adopt`.
[[nodiscard]] inline token current() noexcept {
  const abi::table* engine = detail::running_engine();
  return engine != nullptr ? token{engine->current()} : token{};
}

/// Charges this thread's launches to another thread's scopes. While it lives, their calls stay open
/// for attribution, even if their own thread has closed them.
class adopt {
 public:
  [[nodiscard]] explicit adopt(token scopes) noexcept {
    if (engine_ != nullptr) handle_ = engine_->adopt(scopes.position);
  }

  adopt(const adopt&) = delete;
  adopt& operator=(const adopt&) = delete;
  ~adopt() {
    if (engine_ != nullptr) engine_->close(handle_, false);
  }

 private:
  const abi::table* engine_ = detail::running_engine();
  abi::handle handle_{};
};

/// Names a stream in reports and for NVTX. The name is copied.
template <abi::size Default = BUSYTIME_DEFAULT_STREAM>
void name_stream(CUstream_st* stream, name_view name) noexcept {
  if (const abi::table* engine = detail::running_engine()) {
    engine->name_stream(detail::explicit_stream<Default>(stream), name.text());
  }
}

BUSYTIME_END_API

#define BUSYTIME_PASTE(a, b) a##b
#define BUSYTIME_UNIQUE(count) BUSYTIME_PASTE(busytime_scope_, count)

/// A scope to the end of the block. It takes the arguments of any of `scope`'s constructors.
#ifdef BUSYTIME_DISABLE
#define BUSYTIME_SCOPE(...) static_cast<void>(sizeof(::busytime::scope(__VA_ARGS__)))
#else
#define BUSYTIME_SCOPE(...) const ::busytime::scope BUSYTIME_UNIQUE(__COUNTER__)(__VA_ARGS__)
#endif

/// A scope named after the enclosing function.
#define BUSYTIME_FUNCTION() BUSYTIME_SCOPE(static_cast<const char*>(__func__))
