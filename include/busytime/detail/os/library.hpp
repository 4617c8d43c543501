// Shared libraries that are opened at run time.
#pragma once

#include <dlfcn.h>
#include <string>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// A shared library that stays loaded.
class library {
 public:
  library() = default;

  static library open(const std::string& file) {
    return library{dlopen(file.c_str(), RTLD_NOW | RTLD_NODELETE)};
  }
  static library already_loaded(const std::string& file) {
    return library{dlopen(file.c_str(), RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE)};
  }
  static std::string last_error() {
    const char* text = dlerror();
    return text != nullptr ? text : "";
  }

  explicit operator bool() const { return handle_ != nullptr; }

  template <class Function>
  bool find(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    return function != nullptr;
  }

 private:
  explicit library(void* handle) : handle_{handle} {}

  void* handle_ = nullptr;
};

BUSYTIME_END_DETAIL
