// Shared libraries that are opened at run time.
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <cstdint>
#include <string>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// A shared library, which stays loaded unless `close` is called.
class library {
 public:
  library() = default;

  static library open(const std::string& file) { return library{dlopen(file.c_str(), RTLD_NOW)}; }
  static library already_loaded(const std::string& file) {
    return library{dlopen(file.c_str(), RTLD_NOW | RTLD_NOLOAD)};
  }
  /// Whether the program, or a library that it links, defines the symbol.
  static bool is_global(const char* symbol) {
    if (dlsym(RTLD_DEFAULT, symbol) != nullptr) return true;
    last_error();
    return false;
  }
  /// The path of the module that holds `address`; empty if it is unknown.
  static std::string path_of(const void* address) {
    Dl_info found{};
    return dladdr(address, &found) != 0 && found.dli_fname != nullptr ? found.dli_fname : "";
  }
  static std::string last_error() {
    const char* text = dlerror();
    std::string copy = text != nullptr ? text : "";
    dlerror();  // frees the text
    return copy;
  }

  explicit operator bool() const { return handle_ != nullptr; }

  bool operator==(const library& other) const { return handle_ == other.handle_; }

  [[nodiscard]] void* handle() const { return handle_; }

  /// Where it was loaded; 0 if it was not.
  [[nodiscard]] std::uintptr_t base() const {
    link_map* module = nullptr;
    const bool known = handle_ != nullptr && dlinfo(handle_, RTLD_DI_LINKMAP, &module) == 0;
    return known ? module->l_addr : 0;
  }

  void close() {
    if (handle_ != nullptr) dlclose(handle_);
    handle_ = nullptr;
  }

  template <class Function>
  bool find(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    return function != nullptr;
  }

 private:
  explicit library(void* handle) : handle_{handle} {}

  void* handle_ = nullptr;
};

/// The address of a weak symbol, which is null unless some file defines it. Tested directly, it
/// would draw a warning in the files that do.
template <class T>
T* if_linked(T* address) {
  __asm__("" : "+r"(address));
  return address;
}

BUSYTIME_END_DETAIL
