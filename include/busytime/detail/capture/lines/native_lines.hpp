// Finds the program's own line in a stack of compiled code.
#pragma once

#include <cctype>
#include <string>
#include <string_view>

#include "../../base/demangle.hpp"
#include "native_symbols.hpp"

BUSYTIME_BEGIN_DETAIL

/// The qualified name alone. A lambda goes by the function that holds it, where that is known.
inline std::string plain_function(const std::string& symbol) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  const std::string full = demangle(symbol);
  std::string name;
  int depth = 0;
  for (std::string_view rest = full; !rest.empty(); rest.remove_prefix(1)) {
    if (depth == 0 && ends_with(name, "operator"))
      return name.append(rest.substr(0, rest.find('(', 1)));
    if (starts_with(rest, anonymous)) {
      rest.remove_prefix(anonymous.size() - 1);
    } else if (rest[0] == '<' || rest[0] == '>') {
      depth += rest[0] == '<' ? 1 : -1;
    } else if (depth == 0 && (rest[0] == '(' || rest[0] == '.')) {
      break;
    } else if (depth == 0) {
      rest[0] == ' ' ? name.clear() : name.push_back(rest[0]);
    }
  }
  return name;
}

/// cudaMemcpy, cuLaunchKernel or cublasSgemm. What such a function calls is CUDA's code too.
inline bool is_cuda_function(std::string_view name) {
  for (const std::string_view start :
       {"cu", "cuda", "cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nccl"}) {
    if (starts_with(name, start) && name.size() > start.size() &&
        std::isupper(static_cast<unsigned char>(name[start.size()])) != 0) {
      return true;
    }
  }
  return false;
}

inline bool is_library_code(const code_place& place) {
  return contains(place.function, "_device_stub_") ||
         starts_with_any(place.function, {"_", "std::", "thrust::", "cub::", "cuda::", "cutlass::",
                                          "at::", "c10::", "torch::", "busytime::", "libcudart"}) ||
         contains_any(place.file, {"/usr/include/", "/include/c++/", "/include/busytime/",
                                   "/thrust/", "/cub/", "/cccl/", "/cuda_runtime.h",
                                   "/include/crt/", ".cudafe1.", "/cutlass/", "-packages/"});
}

/// The frames that lead into CUDA, innermost first, with one entry per inlined function.
struct own_frames {
  own_frames(const native_stack& frames, native_symbols& symbols) {
    std::string stub;
    for (const native_frame& frame : frames) {
      const code_address& address = symbols.at(frame.address);
      if (address.module == none) continue;
      const code_module& module = symbols.modules[address.module];
      for (const code_place& each : address.places) {
        const code_place place{each.file, plain_function(each.function), each.line};
        // Whatever lies inside the driver or the runtime is busytime's or theirs.
        if (place.line == 0 && (is_cuda_function(place.function) ||
                                contains_any(module.path, {"/libcuda.", "/libcupti."}))) {
          own.clear();
          callees.clear();
        } else if (contains(each.function, "__device_stub__Z")) {
          stub = each.function;
        } else if (!module.is_library && !is_library_code(place) &&
                   !is_kernel(place, std::exchange(stub, {}))) {
          own.push_back(place);
          callees.push_back(starts_with(inner_, "_") ? "" : inner_);
        }
        inner_ = place.function;
      }
    }
  }

  vector<code_place> own;
  std::vector<std::string> callees;

 private:
  /// On the host, a kernel is a function that nvcc has made, which calls a stub named after it.
  static bool is_kernel(const code_place& place, const std::string& stub) {
    const std::string name = place.function.substr(place.function.rfind(':') + 1);
    return contains(stub, std::to_string(name.size()) + name);
  }

  std::string inner_;
};

/// Takes the innermost of the program's frames that has a line, or else the innermost.
inline void find_native_line(new_stack& stack, native_symbols& symbols) {
  const own_frames frames{stack.frames, symbols};
  bool has_lines = false;
  for (const code_place& each : frames.own) has_lines |= each.line > 0;
  for (std::size_t i = 0; i < frames.own.size() && stack.caller.file.empty(); ++i) {
    const code_place& each = frames.own[i];
    if (has_lines && each.line == 0) continue;
    if (stack.place.file.empty()) {
      stack.place = each;
      stack.callee = frames.callees[i];
    } else if (each.file != stack.place.file || each.line != stack.place.line) {
      stack.caller = each;
    }
  }
}

BUSYTIME_END_DETAIL
