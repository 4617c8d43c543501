// Numbers the distinct stacks, and holds each new one until its line is looked up.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "../../base/limits.hpp"
#include "../definitions.hpp"
#include "../diagnostics.hpp"
#include "native_stack.hpp"

BUSYTIME_BEGIN_DETAIL

struct code_place {
  std::string file, function;
  std::uint32_t line = 0;
};

struct new_stack {
  std::uint32_t number = 0;
  native_stack frames;  ///< empty for Python, of which the rest is known at once
  code_place place, caller;
  std::string callee;
  std::uint32_t column = 0, end_column = 0;  ///< of an expression that may name the callee
};

/// Safe on any thread.
class stack_table {
 public:
  /// The number of a stack that will have no line.
  static constexpr std::uint32_t unknown = limit::stacks;

  stack_table(definitions& defined, diagnostics& log) : defined_{defined}, log_{log} {}

  /// Stacks are equal if their keys are.
  std::uint32_t number_of(std::uint64_t key, const new_stack& stack) {
    const lock held{mutex_};
    if (const std::uint32_t known = numbers_.get(key); known != none) return known;
    if (numbers_.size() == limit::stacks) {
      log_.warn_of_limit(warned_, limit::stacks, "stacks for source lines");
      return unknown;
    }
    const std::uint32_t number = waiting_.emplace_back(stack).number = size32(numbers_);
    numbers_.set(key, number);
    ++unfinished;
    return number;
  }

  vector<new_stack> take_new() {
    const lock held{mutex_};
    return std::exchange(waiting_, {});
  }

  /// Hands the stack's line to the analysis, if it has one.
  void finish(const new_stack& stack) {
    if (!stack.place.file.empty()) {
      defined_.add(&batch::lines,
                   {stack.number, text(stack.place.file), text(stack.place.function),
                    text(stack.callee), text(stack.caller.file),
                    std::min(stack.place.line, last_line), std::min(stack.caller.line, last_line)});
    }
    --unfinished;
  }

  std::atomic<std::uint32_t> unfinished{0};

 private:
  static constexpr std::uint32_t last_line = INT32_MAX;

  std::uint32_t text(std::string_view name) {
    return defined_.text(name.substr(0, limit::name_length));
  }

  definitions& defined_;
  diagnostics& log_;
  mutex mutex_{lock_rank::table};
  index_map numbers_;
  vector<new_stack> waiting_;
  std::atomic<bool> warned_{false};
};

BUSYTIME_END_DETAIL
