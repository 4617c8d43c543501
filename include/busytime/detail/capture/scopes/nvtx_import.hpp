// Takes the program's own NVTX push/pop ranges as scopes, by being NVTX's listener. CUPTI can play
// that part, but it reports the pop of a wide-character range without its push.
#pragma once

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "../../os/virtual_library.hpp"
#include "scope_recorder.hpp"

BUSYTIME_BEGIN_DETAIL

/// The part of NVTX's binary interface that a listener needs.
namespace nvtx {

inline constexpr std::uint32_t callbacks_table = 1;
inline constexpr int untracked_depth = -2;

enum module : int { core = 1, domains = 5 };
enum core_call : unsigned { push_attributes = 8, push_ascii = 9, push_wide = 10, pop = 11 };
enum domain_call : unsigned {
  domain_push = 4,
  domain_pop = 5,
  register_ascii = 10,
  register_wide = 11,
  create_ascii = 12,
  create_wide = 13,
};
enum message : std::int32_t { ascii = 1, wide = 2, registered = 3 };

/// nvtxEventAttributes_v2
struct attributes {
  std::uint16_t version, size;
  std::uint32_t category, color_type, color, payload_type, reserved;
  std::uint64_t payload;
  message message_type;
  const void* text;
};

using function = void (*)();

/// NvtxExportTableCallbacks
struct callbacks {
  std::size_t size;
  int (*get_functions)(module, function***, unsigned*);
};

}  // namespace nvtx

class nvtx_importer {
 public:
  static constexpr const char* library_name = "libbusytime-nvtx-listener.so";

  nvtx_importer(thread_registry& threads, scope_recorder& scopes)
      : threads_{threads}, scopes_{scopes} {
    instance = this;
  }

  /// Each module's copy of NVTX reads the variable at its first call.
  static bool advertise() {
    if (!load_virtual_library(library_name, "InitializeInjectionNvtx2",
                              reinterpret_cast<std::uintptr_t>(&inject))) {
      return false;
    }
    set_environment("NVTX_INJECTION64_PATH", library_name);
    return true;
  }

  /// InitializeInjectionNvtx2: fills in the function table of one module's copy of NVTX.
  static int inject(void* get_export_table) noexcept {
    const auto* table = reinterpret_cast<const nvtx::callbacks* (*)(std::uint32_t)>(
        get_export_table)(nvtx::callbacks_table);
    if (table == nullptr) return 0;
    const auto set = [table](nvtx::module module, unsigned call, auto* handler) {
      nvtx::function** slots = nullptr;
      unsigned count = 0;
      if (table->get_functions(module, &slots, &count) == 0 || call >= count) return;
      if (slots[call] != nullptr) *slots[call] = reinterpret_cast<nvtx::function>(handler);
    };
    set(nvtx::core, nvtx::push_attributes, push_attributes);
    set(nvtx::core, nvtx::push_ascii, push_ascii);
    set(nvtx::core, nvtx::push_wide, push_wide);
    set(nvtx::core, nvtx::pop, pop);
    set(nvtx::domains, nvtx::domain_push, domain_push);
    set(nvtx::domains, nvtx::domain_pop, domain_pop);
    set(nvtx::domains, nvtx::register_ascii, register_text<char>);
    set(nvtx::domains, nvtx::register_wide, register_text<wchar_t>);
    set(nvtx::domains, nvtx::create_ascii, handle_of<char>);
    set(nvtx::domains, nvtx::create_wide, handle_of<wchar_t>);
    return 1;
  }

 private:
  static inline nvtx_importer* instance = nullptr;

  template <class Work>
  static int serve(Work work) noexcept {
    if (thread_state* me = instance->threads_.current()) me->log.guarded([&] { work(*me); });
    return nvtx::untracked_depth;
  }

  static const void* stack_of(const void* domain) { return domain != nullptr ? domain : instance; }

  static int push(const void* domain, nvtx::message type, const void* text) noexcept {
    return serve([&](thread_state& me) {
      std::string converted;
      std::string_view name;
      if (text != nullptr && type == nvtx::ascii) name = static_cast<const char*>(text);
      if (text != nullptr && type == nvtx::registered)
        name = *static_cast<const std::string*>(text);
      if (type == nvtx::wide) name = converted = to_utf8(static_cast<const wchar_t*>(text));
      instance->scopes_.push(me, stack_of(domain), name, nullptr, nullptr, 0);
    });
  }

  static int domain_push(const void* domain, const nvtx::attributes* range) noexcept {
    const bool whole = range != nullptr && range->size >= sizeof *range;
    return whole ? push(domain, range->message_type, range->text) : push(domain, nvtx::ascii, "");
  }
  static int domain_pop(const void* domain) noexcept {
    return serve([&](thread_state& me) { instance->scopes_.pop(me, stack_of(domain)); });
  }
  static int push_attributes(const nvtx::attributes* range) noexcept {
    return domain_push(nullptr, range);
  }
  static int push_ascii(const char* text) noexcept { return push(nullptr, nvtx::ascii, text); }
  static int push_wide(const wchar_t* text) noexcept { return push(nullptr, nvtx::wide, text); }
  static int pop() noexcept { return domain_pop(nullptr); }

  /// The handle of a domain or a registered string is the address of our one copy of its text.
  template <class Char>
  static const std::string* handle_of(const Char* text) noexcept {
    const std::string* handle = nullptr;
    serve([&](thread_state& /*me*/) { handle = instance->keep(to_utf8(text)); });
    return handle;
  }
  template <class Char>
  static const std::string* register_text(const void* /*domain*/, const Char* text) noexcept {
    return handle_of(text);
  }

  const std::string* keep(std::string text) {
    text.resize(std::min(text.size(), limit::name_length + 1));
    const lock held{mutex_};
    if (index_.find(text) == none && kept_.size() >= period_quota::periods * limit::paths)
      text = overflow_name;
    if (index_.find(text) == none) {
      kept_.resize(index_.size() + 1);
      kept_.back() = std::make_unique<std::string>(text);
    }
    return kept_[index_.add(text)].get();
  }

  static std::string to_utf8(const char* text) { return text != nullptr ? text : ""; }

  /// The C library's conversions depend on the program's locale.
  static std::string to_utf8(const wchar_t* text) {
    std::string bytes;
    for (; text != nullptr && *text != 0; ++text) {
      const auto code = static_cast<std::uint32_t>(*text) & 0x1FFFFFU;
      const unsigned more =
          unsigned{code >= 0x80} + unsigned{code >= 0x800} + unsigned{code >= 0x10000};
      bytes += static_cast<char>(more == 0 ? code : 0xFF80U >> more | code >> 6 * more);
      for (unsigned i = more; i-- > 0;) bytes += static_cast<char>(0x80U | (code >> 6 * i & 0x3FU));
    }
    return bytes;
  }

  thread_registry& threads_;
  scope_recorder& scopes_;
  mutex mutex_{lock_rank::leaf};
  text_index index_;
  std::vector<std::unique_ptr<std::string>> kept_;
};

BUSYTIME_END_DETAIL
