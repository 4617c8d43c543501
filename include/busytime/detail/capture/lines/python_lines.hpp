// Finds the program's own line among the frames of a Python thread.
#pragma once

#include <cctype>
#include <cstdint>
#include <string>
#include <string_view>

#include "../../os/process.hpp"
#include "python_frames.hpp"
#include "stack_table.hpp"

BUSYTIME_BEGIN_DETAIL

/// Whose code a file holds. An installed package stands in for a program that is itself installed.
enum class python_owner : std::uint8_t { program, package, framework, data_loader, interpreter };

inline python_owner owner_of_python_file(std::string_view file) {
  if (file.empty() || file == "<shim>" || file == "__init__") return python_owner::interpreter;
  if (ends_with(file, "/torch/utils/data/dataloader.py")) return python_owner::data_loader;
  const bool is_installed = contains_any(file, {"/site-packages/", "/dist-packages/"});
  if (contains_any(file,
                   {"-packages/torch/", "-packages/jax", "-packages/cupy", "-packages/triton/",
                    "-packages/numpy/", "/busytime/_", "/torchinductor_"}) ||
      (!is_installed && contains(file, "/python3.") && contains(file, "/lib")) ||
      !(ends_with(file, ".py") || contains(file, "ipython-input"))) {
    return python_owner::framework;
  }
  return is_installed || contains(file, "/.cache/") ? python_owner::package : python_owner::program;
}

/// "loss.item" for "loss.item()", and empty for an expression that is no call. The expression may
/// go on in a later line.
inline std::string called_in(std::string_view expression) {
  std::string name, called;
  int depth = 0;
  for (const char letter : expression) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '(' || letter == '[' || letter == '{') {
      if (depth++ == 0) called = letter == '(' ? name : "";
      name.clear();
    } else if (letter == ')' || letter == ']' || letter == '}') {
      --depth;
    } else if (depth == 0) {
      if (std::isalnum(code) == 0 && code < 128 && letter != '_' && letter != '.') return {};
      called.clear();
      if (letter != '.' || !name.empty()) name += letter;
    }
  }
  return called;
}

/// A function that is written in C has no frame, so only the source can name it.
inline void name_callee(new_stack& stack) {
  if (stack.end_column <= stack.column || !ends_with(stack.place.file, ".py")) return;
  const std::string source = read_small_file(stack.place.file, 1U << 20U);
  std::string_view text = source;
  for (std::uint32_t line = 1; line < stack.place.line && !text.empty(); ++line) {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  text = text.substr(0, std::min<std::size_t>(text.find('\n'), stack.end_column));
  stack.callee = called_in(text.substr(std::min<std::size_t>(stack.column, text.size())));
}

/// For one thread's use.
class python_lines {
 public:
  python_lines(const python_runtime& python, memory_reader& memory) : reader_{python, memory} {}

  /// The stack of a thread, which goes on in that of its `leader`; `none` if neither has a frame.
  std::uint32_t number_of(std::uintptr_t thread, std::uintptr_t leader, stack_table& table) {
    constexpr std::size_t most_remembered = 8192;
    if (owners_.size() + numbers_.size() > most_remembered) owners_ = numbers_ = {};
    frames_.clear();
    for (const std::uintptr_t each : {thread, leader}) reader_.append_frames(each, frames_);
    frames_.erase_if(
        [this](const python_frame& each) { return owner_of(each) == python_owner::interpreter; });
    if (frames_.empty()) return none;

    // What a loader runs may be the program's own code, but the remedy lies with the loader.
    std::size_t first = 0;
    for (std::size_t i = 0; i + 1 < frames_.size(); ++i) {
      if (owner_of(frames_[i]) == python_owner::data_loader) first = i + 1;
    }
    std::size_t chosen = frames_.size() - 1;
    for (std::size_t i = chosen; i-- > first;) {
      const python_owner owner = owner_of(frames_[i]);
      if (owner <= std::min(owner_of(frames_[chosen]), python_owner::package)) chosen = i;
    }

    std::uint64_t key = first > 0 ? 1 : 0;
    for (std::size_t i = chosen - std::min(chosen, wrappers); i < frames_.size(); ++i) {
      key = (key * golden_ratio + frames_[i].code_key) * golden_ratio +
            (i >= chosen ? frames_[i].instruction : 0);
    }
    if (numbers_.get(key) == none) numbers_.set(key, describe(chosen, first > 0, table));
    return numbers_.get(key);
  }

 private:
  /// How many frames may lie between a call and the function that was meant.
  static constexpr std::size_t wrappers = 3;

  python_owner owner_of(const python_frame& frame) {
    if (owners_.get(frame.code_key) == none) {
      owners_.set(frame.code_key,
                  static_cast<std::uint32_t>(owner_of_python_file(reader_.file_of(frame))));
    }
    return static_cast<python_owner>(owners_.get(frame.code_key));
  }

  std::uint32_t describe(std::size_t chosen, bool is_loading, stack_table& table) {
    const python_position position = reader_.position_of(frames_[chosen]);
    if (position.line == 0) return stack_table::unknown;
    new_stack stack;
    stack.place = {reader_.file_of(frames_[chosen]), reader_.function_of(frames_[chosen]),
                   position.line};
    const std::size_t local = stack.place.function.rfind("<locals>.");
    if (local != std::string::npos) stack.place.function.erase(0, local + sizeof "<locals>");
    stack.callee = is_loading ? data_loader_name : callee_of(chosen);
    if (stack.callee.empty()) {
      stack.column = position.column;
      stack.end_column = position.end_column;
    }
    for (std::size_t i = chosen + 1; i < frames_.size() && stack.caller.line == 0; ++i) {
      if (owner_of(frames_[i]) > std::min(owner_of(frames_[chosen]), python_owner::package))
        continue;
      const code_place outer{reader_.file_of(frames_[i]), {}, reader_.position_of(frames_[i]).line};
      // A comprehension has a frame of its own.
      if (outer.line != position.line || outer.file != stack.place.file) stack.caller = outer;
    }
    const std::string all = concat({stack.place.file, "\n", stack.callee, "\n", stack.caller.file});
    const std::uint64_t key =
        std::hash<std::string_view>{}(all) + pair_key(position.line, stack.caller.line);
    return table.number_of(key * golden_ratio + pair_key(stack.column, stack.end_column), stack);
  }

  /// The outermost that is neither private nor a decorator's; empty if there is none such.
  [[nodiscard]] std::string callee_of(std::size_t chosen) const {
    for (std::size_t depth = 1; depth <= std::min(chosen, wrappers); ++depth) {
      std::string name = reader_.function_of(frames_[chosen - depth]);
      const std::string_view last = std::string_view{name}.substr(name.rfind('.') + 1);
      if (!contains(name, "<") && (!starts_with(last, "_") || ends_with(last, "__"))) return name;
    }
    return {};
  }

  python_reader reader_;
  vector<python_frame> frames_;
  index_map owners_, numbers_;  ///< by the keys of code objects and of stacks
};

BUSYTIME_END_DETAIL
