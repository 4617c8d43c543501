// Turns XLA's NVTX ranges into scopes with the names that a JAX program gave. Their titles are
//
//   XlaModule:#prefix=jit(f)/model,hlo_module=jit_f,program_id=3#
//   Thunk:#name=encoder/dot_general,hlo_op=gemm_fusion.1#
//
// and these two, one inside the other, become jit_f/model/encoder/dot_general.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "../../base/framework_domains.hpp"
#include "../threads/per_thread.hpp"
#include "scope_recorder.hpp"

BUSYTIME_BEGIN_DETAIL

class xla_ranges {
 public:
  explicit xla_ranges(scope_recorder& scopes) : scopes_{scopes} {}

  /// XLA registers a title and three dumps for each instruction, which would soon fill the table.
  static std::string_view needed_part(std::string_view registered) {
    if (starts_with(registered, thunk)) return up_to(registered, "hlo_op=");
    if (starts_with(registered, module)) return up_to(registered, "program_id=");
    return contains_any(registered, {"\n", " = "}) ? std::string_view{} : registered;
  }

  void push(thread_state& me, std::string_view title) {
    stack& own = stacks_[me];
    if (own.ranges.size() >= limit::depth) {
      ++own.beyond;
      return;
    }
    own.ranges.push_back(own.ranges.empty() ? range{} : range{own.ranges.back()});
    range& made = own.ranges.back();
    made.scopes_before = own.scopes.size();
    // Compiling has hundreds of nested passes.
    if (made.compiles) return;
    title = title.substr(0, limit::name_length);
    path wanted{me, own, own.scopes.size()};
    if (is_compiling(title)) {
      made.compiles = true;
      ++compiling_threads_;
      enter(wanted, "XlaCompile");
    } else if (starts_with(title, thunk)) {
      const std::string_view name = field(title, "#name=", ",hlo_op=");
      wanted.at = made.module_end;
      follow(wanted, made.has_prefix ? name : without_function(name));
    } else if (starts_with(title, module)) {
      const std::string_view prefix = field(title, "#prefix=", ",hlo_module=");
      enter(wanted, field(title, "hlo_module=", ","));
      follow(wanted, without_function(prefix));
      made.module_end = own.scopes.size();
      made.has_prefix = !prefix.empty();
    } else if (!starts_with(title, "command_buffer")) {
      enter(wanted, title);
    }
  }

  void pop(thread_state& me) {
    stack& own = stacks_[me];
    if (own.beyond > 0) {
      --own.beyond;
    } else if (!own.ranges.empty()) {
      for (; own.scopes.size() > own.ranges.back().scopes_before; own.scopes.pop_back()) {
        scopes_.pop(me, this);
      }
      const bool compiled = own.ranges.back().compiles;
      own.ranges.pop_back();
      if (compiled && (own.ranges.empty() || !own.ranges.back().compiles)) --compiling_threads_;
    }
  }

 private:
  static constexpr std::string_view thunk = "Thunk:#", module = "XlaModule:#";

  struct range {
    std::size_t scopes_before = 0, module_end = 0;
    bool has_prefix = false, compiles = false;
  };
  struct stack {
    vector<range> ranges;
    vector<std::string> scopes;
    std::uint64_t beyond = 0;  ///< ranges that were too deep to keep
  };
  /// A range's scopes so far. The next one may be open already, `at` this place in the stack.
  struct path {
    thread_state& me;
    stack& own;
    std::size_t at;
  };

  /// The tuner's trials are modules too, on threads of its own and named after an instruction.
  [[nodiscard]] bool is_compiling(std::string_view title) const {
    if (!starts_with(title, module)) return starts_with(title, "Xla") && contains(title, ":#");
    return compiling_threads_ > 0 && !contains_any(title, {"hlo_module=jit_", "hlo_module=pmap_"});
  }

  static std::string_view up_to(std::string_view text, std::string_view end) {
    const std::size_t found = text.find(end);
    return found != std::string_view::npos ? text.substr(0, found + end.size()) : text;
  }

  static std::string_view field(std::string_view title, std::string_view key,
                                std::string_view next) {
    title.remove_prefix(up_to(title, key).size());
    if (ends_with(title, "#")) title.remove_suffix(1);
    // Instructions that were merged have their names joined by semicolons.
    return title.substr(0, std::min(title.find(next), title.find(';')));
  }

  /// Removes the first part of a name, and its slash.
  static std::string_view take_part(std::string_view& name) {
    std::size_t end = 0;
    for (int depth = 0; end < name.size() && (name[end] != '/' || depth > 0); ++end) {
      if (name[end] == '(') ++depth;
      if (name[end] == ')') --depth;
    }
    const std::string_view part = name.substr(0, end);
    name.remove_prefix(std::min(end + 1, name.size()));
    return part;
  }

  /// The module's scope already stands for it.
  static std::string_view without_function(std::string_view name) {
    if (starts_with(name, "jit(")) take_part(name);
    return name;
  }

  /// JAX wraps a scope's name in its transformations: "transpose(jvp(encoder))" is the backward
  /// pass of "encoder".
  // NOLINTNEXTLINE(misc-no-recursion): bounded by limit::name_length
  void follow(path& wanted, std::string_view name) {
    while (!name.empty()) {
      std::string_view part = take_part(name);
      if (starts_with_any(part, {"jvp(", "transpose(", "vmap("}) && ends_with(part, ")")) {
        if (starts_with(part, "transpose(")) enter(wanted, "backward");
        part.remove_prefix(part.find('(') + 1);
        follow(wanted, part.substr(0, part.size() - 1));
      } else if (!part.empty() && part != "closed_call" && part != "eval_jaxpr") {
        enter(wanted, part);
      }
    }
  }

  /// The thunks of a loop's body run inside the loop's own, and repeat its name.
  void enter(path& wanted, std::string_view name) {
    vector<std::string>& open = wanted.own.scopes;
    if (wanted.at < open.size() && open[wanted.at] == name) {
      ++wanted.at;
      return;
    }
    open.push_back(std::string{name});
    wanted.at = open.size();
    scopes_.push(wanted.me, this, name, nullptr, {nullptr, 0, xla_domain});
  }

  scope_recorder& scopes_;
  per_thread<stack> stacks_;
  std::atomic<int> compiling_threads_{0};
};

BUSYTIME_END_DETAIL
