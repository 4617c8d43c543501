// Demangled kernel names, shortened to the parts that identify a kernel.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "../../base/strings.hpp"
#include "scope_paths.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// The position of the bracket that the last character of `text` closes; npos if there is none.
BUSYTIME_COLD std::size_t final_group(std::string_view text, char open, char close) {
  if (text.empty() || text.back() != close) return std::string_view::npos;
  int depth = 0;
  for (std::size_t i = text.size(); i-- > 0;) {
    if (text[i] == close) ++depth;
    if (text[i] == open && --depth == 0) return i;
  }
  return std::string_view::npos;
}

inline bool in_identifier(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Whether a name among template arguments is library boilerplate that identifies no kernel.
BUSYTIME_COLD bool is_boilerplate(std::string_view name) {
  if (name.size() < 3 || name[0] <= '9') return true;
  constexpr std::string_view names =
      " bool char short int long unsigned signed float double void const true false half Half "
      "BFloat16 nv_bfloat16 lambda operator array Array tuple pair functor NullType null_type "
      "use_default integral_constant ReduceOp identity ParallelForAgent no_stencil_tag ";
  if (contains(names, concat({" ", name, " "}))) return true;
  for (const char* part : {"olicy", "terator", "_ptr", "pointer", "wrapper", "gpu_kernel_impl",
                           "decomposer", "TileState", "OffsetCalculator", "_predicate", "nv_dl_"}) {
    if (contains(name, part)) return true;
  }
  return false;
}

/// The first two names in `arguments` that say what a generic kernel does: its functors, or the
/// function that its lambda was written in.
BUSYTIME_COLD std::string functor_names(std::string_view arguments) {
  std::string out;
  int parentheses = 0;
  for (std::size_t i = 0; i < arguments.size();) {
    const std::size_t begin = i;
    while (i < arguments.size() && in_identifier(arguments[i])) ++i;
    if (i == begin) {
      parentheses += arguments[i] == '(' ? 1 : arguments[i] == ')' ? -1 : 0;
      ++i;
      continue;
    }
    std::string_view name = arguments.substr(begin, i - begin);
    while (starts_with(name, "_")) name.remove_prefix(1);
    // Thrust calls many functors "functor", and says what they do in the namespace.
    const std::string_view rest = arguments.substr(i);
    const bool qualifier = starts_with(rest, "::") && !starts_with(rest, "::functor<") &&
                           !starts_with(rest, "::{lambda");
    if (parentheses > 0 || qualifier || is_boilerplate(name) || name == out) continue;
    if (!out.empty()) return concat({out, ", ", name});
    out.append(name);
  }
  return out;
}

/// `name` without return type, parameters and inner namespaces. Long template arguments are
/// replaced by the functors among them. Anything that is not a C++ signature is returned unchanged.
BUSYTIME_COLD std::string short_kernel_name(std::string_view name) {
  constexpr std::size_t npos = std::string_view::npos;
  std::string_view base = name.substr(0, final_group(name, '(', ')'));
  const std::size_t bracket = final_group(base, '<', '>');
  const std::string_view arguments = bracket == npos ? std::string_view{} : base.substr(bracket);
  base = base.substr(0, bracket);
  if (base.size() == name.size() || base.empty() || !in_identifier(base.back())) {
    return std::string{name};
  }
  if (starts_with(base, "void ")) base.remove_prefix(5);
  // A kernel returns void, so anything else in front is an enable_if.
  if (const std::size_t type = base.find(">::type "); type != npos) base.remove_prefix(type + 8);
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  if (starts_with(base, anonymous)) base.remove_prefix(anonymous.size());

  std::string out;
  if (const std::size_t last = base.rfind("::"); last != npos) {
    std::size_t first = 0;
    while (in_identifier(base[first])) ++first;
    if (first > 0) put(out, {base.substr(0, first), "::"});
    base.remove_prefix(last + 2);
  }
  out.append(base);
  if (arguments.size() <= 32 && !contains(arguments, "::")) return concat({out, arguments});
  const std::string functors = functor_names(arguments);
  if (!functors.empty()) put(out, {"<", functors, ">"});
  return out;
}

/// "jacobi in step/solve".
BUSYTIME_COLD std::string work_label(const scope_path& path, std::string_view kernel) {
  if (kernel.empty()) return joined(path);
  return concat({short_kernel_name(kernel), " in ", joined(path)});
}

}  // namespace output
BUSYTIME_END_DETAIL
