// Takes the program's own NVTX ranges as scopes, by being NVTX's listener. CUPTI can play
// that part, but it reports the pop of a wide-character range without its push.
#pragma once

#include <string>

#include "../../base/containers.hpp"
#include "../../base/unicode.hpp"
#include "../../os/virtual_library.hpp"
#include "nccl_calls.hpp"
#include "nvtx_schemas.hpp"
#include "started_ranges.hpp"
#include "xla_ranges.hpp"

BUSYTIME_BEGIN_DETAIL

class nvtx_importer {
 public:
  static constexpr const char* library_name = "libbusytime-nvtx-listener.so";

  nvtx_importer(thread_registry& threads, scope_recorder& scopes)
      : threads_{threads}, scopes_{scopes}, started_{threads, scopes}, xla_{scopes} {
    instance = this;
  }

  /// Each module's copy of NVTX reads the variable at its first call.
  static bool advertise() {
    if (!load_virtual_library(
            library_name, {{"InitializeInjectionNvtx2", reinterpret_cast<std::uintptr_t>(&inject)},
                           {"InitializeInjectionNvtxExtension",
                            reinterpret_cast<std::uintptr_t>(&inject_extension)}})) {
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
    set(nvtx::core, nvtx::start_attributes, start<const nvtx::attributes*>);
    set(nvtx::core, nvtx::start_ascii, start<const char*>);
    set(nvtx::core, nvtx::start_wide, start<const wchar_t*>);
    set(nvtx::core, nvtx::end, end);
    set(nvtx::core, nvtx::push_attributes, push<const nvtx::attributes*>);
    set(nvtx::core, nvtx::push_ascii, push<const char*>);
    set(nvtx::core, nvtx::push_wide, push<const wchar_t*>);
    set(nvtx::core, nvtx::pop, pop);
    using with_attributes = in_domain<const nvtx::attributes*>;
    set(nvtx::domains, nvtx::domain_start, with_attributes::start);
    set(nvtx::domains, nvtx::domain_end, in_domain<>::end);
    set(nvtx::domains, nvtx::domain_push, with_attributes::push);
    set(nvtx::domains, nvtx::domain_pop, in_domain<>::pop);
    set(nvtx::domains, nvtx::register_ascii, register_text<char>);
    set(nvtx::domains, nvtx::register_wide, register_text<wchar_t>);
    set(nvtx::domains, nvtx::create_ascii, handle_of<char>);
    set(nvtx::domains, nvtx::create_wide, handle_of<wchar_t>);
    return 1;
  }

  /// InitializeInjectionNvtxExtension: the same for an extension. Only payloads make ranges.
  static int inject_extension(void* module_info) noexcept {
    const auto& extension = *static_cast<const nvtx::extension*>(module_info);
    const bool known_layout = extension.compatibility >> 8U == 1 && extension.segment_count > 0;
    if (extension.id != nvtx::payload_extension || !known_layout) return 1;
    const auto set = [&segment = *extension.segments](unsigned call, auto* handler) {
      if (call < segment.slot_count) segment.slots[call] = reinterpret_cast<std::intptr_t>(handler);
    };
    using with_payloads = in_domain<const nvtx::payload*, std::size_t>;
    set(nvtx::register_schema, register_schema);
    set(nvtx::payload_push, with_payloads::push);
    set(nvtx::payload_pop, with_payloads::pop);
    set(nvtx::payload_start, with_payloads::start);
    set(nvtx::payload_end, with_payloads::end);
    set(nvtx::is_enabled, is_enabled);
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

  static site_origin origin_of(const void* domain) {
    const auto* name = static_cast<const std::string*>(domain);
    return {nullptr, 0, name != nullptr ? name->c_str() : nullptr};
  }

  static bool is_named(const void* domain, std::string_view name) {
    return domain != nullptr && *static_cast<const std::string*>(domain) == name;
  }

  void push_range(thread_state& me, const void* domain, const nvtx::attributes& range) {
    std::string converted;
    std::string_view name = name_of(domain, range, converted);
    if (is_named(domain, "NCCL")) nccl_calls::on_range(me, name, range);
    if (is_named(domain, xla_domain)) return xla_.push(me, name);
    site_origin origin = origin_of(domain);
    // PyTorch's emit_nvtx numbers each call of an operator, as in "aten::mm, seq = 4, op_id = 17".
    const std::size_t numbered = domain == nullptr ? name.find(", op_id = ") : name.npos;
    if (numbered != name.npos) {
      name = name.substr(0, std::min(numbered, name.find(", seq = ")));
      origin.domain = pytorch_domain;
    }
    scopes_.push(me, stack_of(domain), name, nullptr, origin);
  }

  void pop_latest(thread_state& me, const void* domain) {
    if (is_named(domain, xla_domain)) return xla_.pop(me);
    scopes_.pop(me, stack_of(domain));
  }

  static nvtx::attributes range_of(const char* text) { return named(nvtx::ascii, text); }
  static nvtx::attributes range_of(const wchar_t* text) { return named(nvtx::wide, text); }
  static nvtx::attributes range_of(const nvtx::attributes* range) {
    return range != nullptr && range->size >= sizeof *range ? *range : nvtx::attributes{};
  }
  static nvtx::attributes range_of(const nvtx::payload* payloads, std::size_t count) {
    nvtx::attributes range{};
    range.payload_type = nvtx::extended_payload;
    range.payload_count = static_cast<std::uint32_t>(count);
    range.payloads = payloads;
    return range;
  }
  static nvtx::attributes named(nvtx::message type, const void* text) {
    nvtx::attributes range{};
    range.message_type = type;
    range.text = text;
    return range;
  }

  /// The result may refer to `converted`.
  static std::string_view name_of(const void* domain, const nvtx::attributes& range,
                                  std::string& converted) {
    const void* const text = range.text;
    const nvtx::message type = text != nullptr ? range.message_type : nvtx::message{};
    if (type == nvtx::ascii) return static_cast<const char*>(text);
    if (type == nvtx::registered) return *static_cast<const std::string*>(text);
    if (type == nvtx::wide) {
      converted = to_utf8(static_cast<const wchar_t*>(text));
    } else if (range.payload_type == nvtx::extended_payload) {
      converted = instance->schemas_.name_of(domain, range.payloads, range.payload_count);
    }
    return converted;
  }

  /// The calls that take a domain. A `Description` is whatever `range_of` takes.
  template <class... Description>
  struct in_domain {
    static int push(const void* domain, Description... range) noexcept {
      return serve([&](thread_state& me) { instance->push_range(me, domain, range_of(range...)); });
    }
    static std::uint64_t start(const void* domain, Description... range) noexcept {
      std::uint64_t id = 0;
      serve([&](thread_state& me) {
        std::string converted;
        id = instance->started_.start(me, name_of(domain, range_of(range...), converted),
                                      origin_of(domain));
      });
      return id;
    }
    static int pop(const void* domain, Description... /*range*/) noexcept {
      return serve([&](thread_state& me) { instance->pop_latest(me, domain); });
    }
    static void end(const void* /*domain*/, std::uint64_t id, Description... /*range*/) noexcept {
      serve([&](thread_state& me) { instance->started_.end(me, id); });
    }
  };

  template <class Description>
  static int push(Description range) noexcept {
    return in_domain<Description>::push(nullptr, range);
  }
  template <class Description>
  static std::uint64_t start(Description range) noexcept {
    return in_domain<Description>::start(nullptr, range);
  }
  static int pop() noexcept { return in_domain<>::pop(nullptr); }
  static void end(std::uint64_t id) noexcept { in_domain<>::end(nullptr, id); }

  static std::uint8_t is_enabled(const void* /*domain*/) noexcept { return 1; }

  static std::uint64_t register_schema(const void* domain, const nvtx::schema* schema) noexcept {
    std::uint64_t id = 0;
    if (schema == nullptr) return id;
    serve([&](thread_state& /*me*/) { id = instance->schemas_.add(domain, *schema); });
    return id;
  }

  /// The handle of a domain or a registered string is the address of our one copy of its text.
  template <class Char>
  static const std::string* handle_of(const Char* text) noexcept {
    return register_text(nullptr, text);
  }
  template <class Char>
  static const std::string* register_text(const void* domain, const Char* text) noexcept {
    const std::string* handle = nullptr;
    serve([&](thread_state& /*me*/) {
      const std::string whole = to_utf8(text);
      handle = instance->keep(
          is_named(domain, xla_domain) ? std::string{xla_ranges::needed_part(whole)} : whole);
    });
    return handle;
  }

  const std::string* keep(std::string text) {
    text.resize(std::min(text.size(), limit::name_length + 1));
    const lock held{mutex_};
    constexpr std::size_t most = std::size_t{period_quota::periods} * limit::paths;
    if (kept_.size() >= most - limit::paths && index_.find(text) == none && is_numbered(text)) {
      text = name_pattern(text);
    }
    if (kept_.size() >= most && index_.find(text) == none) text = overflow_name;
    if (index_.find(text) == none) {
      kept_.resize(index_.size() + 1);
      kept_.back() = make_owned<std::string>(text);
    }
    return kept_[index_.add(text)].get();
  }

  static std::string to_utf8(const char* text) { return text != nullptr ? text : ""; }

  /// The C library's conversions depend on the program's locale.
  static std::string to_utf8(const wchar_t* text) {
    std::string bytes;
    for (; text != nullptr && *text != 0; ++text) {
      put_utf8(bytes, static_cast<char32_t>(*text) & 0x1FFFFFU);
    }
    return bytes;
  }

  thread_registry& threads_;
  scope_recorder& scopes_;
  started_ranges started_;
  xla_ranges xla_;
  nvtx_schemas schemas_;
  mutex mutex_{lock_rank::leaf};
  text_index index_;
  vector<owned<std::string>> kept_;
};

BUSYTIME_END_DETAIL
