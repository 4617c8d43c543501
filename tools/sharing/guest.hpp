// CUPTI as one profiler sees it.
#pragma once

#include <atomic>
#include <bitset>
#include <busytime/detail/abi/table.hpp>
#include <mutex>

#include "record_copier.hpp"

namespace sharing {

/// Between profiles it only remembers what it is told, so that busytime can finalise CUPTI. A stay
/// lasts from the first kind of record that is enabled until the flush after the last.
class guest {
 public:
  /// An answer that leaves the call to `real`.
  static constexpr result pass_on = -1;

  guest(const busytime::abi::table& engine, const char* name) : engine_{engine}, name_{name} {}

  /// `library` is where the profiler would have found CUPTI's functions.
  void bind(void* library);

  // The stand-ins, in the order of `call`.
  result subscribe(void** handle, cupti::callback callback, void* argument);
  result subscribe_v2(void** handle, cupti::callback callback, void* argument, void* parameters);
  result unsubscribe(void* handle);
  result enable_callback(u32 on, void* handle, cupti::domain domain, u32 id);
  result enable_domain(u32 on, void* handle, cupti::domain domain);
  result finalize();
  result get_timestamp(u64* time);
  result register_clock(clock given);
  result register_buffers(cupti::request_buffer request, cupti::complete_buffer complete);
  result enable(u32 kind);
  result disable(u32 kind);
  result flush(u32 flags);
  result next_record(u8* data, std::size_t used, cupti::activity** record);
  result get_dropped(void* context, u32 stream, std::size_t* dropped);
  result set_thread_id_type(u32 type);
  result enable_event_times(u8 on);
  /// For the settings of the buffers, which are busytime's.
  template <class... Arguments>
  result ignore(Arguments... /*arguments*/) {
    return stage_ == stage::alone ? pass_on : cupti::success;
  }
  /// For calls that concern only the profiler's own kinds of record.
  template <class... Arguments>
  result in_stay(Arguments... /*arguments*/) {
    return stage_ == stage::between_stays ? cupti::success : pass_on;
  }

  real_cupti real;

 private:
  enum class stage : u8 {
    unseen,  ///< it may be in a profile that began before its calls were redirected
    between_stays,
    staying,
    alone,  ///< busytime does not use CUPTI, or no more
  };

  static constexpr u32 domains = cupti::callback_domains, ids = cupti::callback_ids;

  static u64 wall_clock();
  static void on_callback(void* self, unsigned domain, unsigned id, const void* data);
  static void on_buffer(void* self, u8* data, std::size_t used);
  static void before_exit();

  // The rest is under `control`.
  result arrive();
  void leave();
  void go_alone(void* library);
  void set_thread_ids();
  void switch_callback(u32 domain, u32 id, bool on);
  void tell_of_callback(u32 domain, u32 id, bool on);
  void tell_of_callbacks(bool on);

  static inline std::mutex control;
  static inline std::atomic<guest*> staying{nullptr};

  const busytime::abi::table& engine_;
  const char* name_;
  const busytime::abi::guest hooks_{on_callback, on_buffer, this};
  std::atomic<stage> stage_{stage::unseen};
  std::atomic<cupti::callback> callback_{nullptr};
  std::atomic<void*> argument_{nullptr};
  void* real_handle_ = nullptr;       ///< once it is alone
  result refusal_ = cupti::success;   ///< of that subscription
  bool has_unsubscribed_ = false;     ///< in this stay
  bool has_been_refused_ = false;     ///< since its last stay
  std::int64_t exit_handler_in_ = 0;  ///< the process that has one
  u32 thread_id_type_ = 0;
  std::bitset<std::size_t{domains} * ids> callbacks_;
  std::bitset<256> kinds_;
  cupti::request_buffer request_ = nullptr;
  cupti::complete_buffer complete_ = nullptr;
  std::atomic<clock> clock_{wall_clock};
  record_copier copier_{real, name_};
};

}  // namespace sharing
