#include "guest.hpp"

#include <busytime/detail/os/file.hpp>
#include <busytime/detail/os/process.hpp>
#include <cstdlib>
#include <ctime>
#include <utility>

namespace sharing {
namespace {

using busytime::detail::process_id;

/// CUPTI keeps one word for a call from its entry to its exit, which busytime uses. These are the
/// profiler's, for the calls that a thread is in.
struct open_call {
  const u64* shared;
  u64 own;
};
thread_local std::array<open_call, 8> open_calls;

/// Null if there is none.
open_call* find_call(const u64* shared) {
  for (open_call& each : open_calls) {
    if (each.shared == shared) return &each;
  }
  return nullptr;
}

/// A call whose exit came after the profile keeps its place until there is no other.
open_call* enter_call(const u64* shared) {
  open_call* place = find_call(shared);
  if (place == nullptr) place = find_call(nullptr);
  if (place == nullptr) place = (open_calls = {}).data();
  *place = {shared, 0};
  return place;
}

}  // namespace

void guest::bind(void* library) {
  if (real.library() == nullptr) real.bind(library);
}

// Callbacks.

result guest::subscribe(void** handle, cupti::callback callback, void* argument) {
  if (stage_ == stage::alone) return pass_on;
  if (handle == nullptr) return cupti::invalid_parameter;
  argument_ = argument;
  callback_ = callback;
  *handle = this;
  return cupti::success;
}

/// XLA then falls back to the first version.
result guest::subscribe_v2(void** /*handle*/, cupti::callback /*callback*/, void* /*argument*/,
                           void* /*parameters*/) {
  return stage_ == stage::alone ? pass_on : not_supported;
}

result guest::unsubscribe(void* handle) {
  if (handle != this) return pass_on;
  const std::lock_guard held{control};
  tell_of_callbacks(false);
  callbacks_.reset();
  callback_ = nullptr;
  has_unsubscribed_ = true;
  if (kinds_.none()) leave();
  refusal_ = cupti::success;
  void* const real_handle = std::exchange(real_handle_, nullptr);
  return real_handle != nullptr ? real(call::unsubscribe, real_handle) : cupti::success;
}

result guest::enable_callback(u32 on, void* handle, cupti::domain domain, u32 id) {
  if (handle != this) return pass_on;
  if (domain >= domains || id >= ids) return cupti::invalid_parameter;
  const std::lock_guard held{control};
  switch_callback(domain, id, on != 0);
  return cupti::success;
}

result guest::enable_domain(u32 on, void* handle, cupti::domain domain) {
  if (handle != this) return pass_on;
  const std::lock_guard held{control};
  if (real_handle_ != nullptr) return real(call::enable_domain, on, real_handle_, domain);
  // With TEARDOWN_CUPTI=1, Kineto asks for the runtime's calls after a profile, and then waits for
  // one to finalise CUPTI in. If it is refused, it leaves that out.
  if (domain >= domains || domain == cupti::runtime_api) return not_supported;
  for (u32 id = 1; id < ids; ++id) switch_callback(domain, id, on != 0);
  return cupti::success;
}

void guest::switch_callback(u32 domain, u32 id, bool on) {
  callbacks_[std::size_t{domain} * ids + id] = on;
  tell_of_callback(domain, id, on);
}

void guest::tell_of_callback(u32 domain, u32 id, bool on) {
  if (stage_ == stage::staying) engine_.guests->switch_callback(domain, id, on);
  if (real_handle_ != nullptr) real(call::enable_callback, u32{on}, real_handle_, domain, id);
}

void guest::tell_of_callbacks(bool on) {
  for (u32 each = 0; each < domains * ids; ++each) {
    if (callbacks_[each]) tell_of_callback(each / ids, each % ids, on);
  }
}

void guest::on_callback(void* self, unsigned domain, unsigned id, const void* data) {
  const guest& me = *static_cast<guest*>(self);
  const cupti::callback callback = me.callback_;
  if (callback == nullptr) return;
  cupti::api_call own{};
  open_call* open = nullptr;
  if (domain == cupti::driver_api || domain == cupti::runtime_api) {
    own = *static_cast<const cupti::api_call*>(data);
    open = own.is_exit != 0 ? find_call(own.memo) : enter_call(own.memo);
    if (open == nullptr) return;  // it did not see the entry
    if (own.is_exit != 0) open->shared = nullptr;
    own.memo = &open->own;
  }
  callback(me.argument_, static_cast<cupti::domain>(domain), id, open != nullptr ? &own : data);
}

// The clock. CUPTI's own stays as it is, and the copies of the records get the profiler's times.

u64 guest::wall_clock() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return static_cast<u64>(time.tv_sec) * 1'000'000'000 + static_cast<u64>(time.tv_nsec);
}

result guest::get_timestamp(u64* time) {
  if (stage_ == stage::alone) return pass_on;
  if (time == nullptr) return cupti::invalid_parameter;
  *time = clock_.load()();
  return cupti::success;
}

result guest::register_clock(clock given) {
  if (stage_ == stage::alone) return pass_on;
  if (given == nullptr) return cupti::invalid_parameter;
  clock_ = given;
  return cupti::success;
}

// Records.

result guest::register_buffers(cupti::request_buffer request, cupti::complete_buffer complete) {
  const std::lock_guard held{control};
  if (stage_ == stage::alone) return pass_on;
  if (request == nullptr || complete == nullptr) return cupti::invalid_parameter;
  request_ = request;
  complete_ = complete;
  if (stage_ == stage::unseen) stage_ = stage::between_stays;
  return cupti::success;
}

result guest::enable(u32 kind) {
  const std::lock_guard held{control};
  if (kind >= kinds_.size()) return invalid_kind;
  if (const result outcome = arrive(); outcome != cupti::success) return outcome;
  copier_.want(kind, true);
  const result outcome = engine_.guests->switch_records(kind, true);
  if (outcome == cupti::success) kinds_.set(kind);
  return outcome;
}

result guest::disable(u32 kind) {
  const std::lock_guard held{control};
  if (stage_ != stage::staying) return in_stay();
  if (kind >= kinds_.size() || !kinds_[kind]) return cupti::success;
  kinds_.reset(kind);
  copier_.want(kind, false);
  return engine_.guests->switch_records(kind, false);
}

result guest::flush(u32 flags) {
  const std::lock_guard held{control};
  if (stage_ != stage::staying) return in_stay();
  engine_.guests->flush((flags & cupti::forced_flush) != 0);
  // Under CUDA 12, XLA never disables the records of kernels.
  kinds_.none() || has_unsubscribed_ ? leave() : copier_.hand_over(false);
  return cupti::success;
}

result guest::finalize() {
  const std::lock_guard held{control};
  if (stage_ == stage::alone) return pass_on;
  leave();
  return cupti::success;
}

void guest::on_buffer(void* self, u8* data, std::size_t used) {
  static_cast<guest*>(self)->copier_.copy(data, used);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): all stand-ins are members
result guest::next_record(u8* data, std::size_t used, cupti::activity** record) {
  if (data == nullptr || record == nullptr) return cupti::invalid_parameter;
  if (!record_copier::is_copy(data, used)) return pass_on;
  return record_copier::next_record(data, used, record);
}

/// Reading CUPTI's count would hide it from busytime, whose report tells of it.
result guest::get_dropped(void* /*context*/, u32 /*stream*/, std::size_t* dropped) {
  if (dropped != nullptr) *dropped = 0;
  return ignore();
}

/// XLA sets this before it has given its buffers, so it takes effect at the next arrival.
result guest::set_thread_id_type(u32 type) {
  const std::lock_guard held{control};
  thread_id_type_ = type;
  return ignore();
}

result guest::enable_event_times(u8 on) {
  const std::lock_guard held{control};
  if (const result outcome = arrive(); outcome != cupti::success) return outcome;
  std::size_t size = sizeof on;
  return real.is_v2() ? real(call::set_attribute, event_times_attribute, &size, &on) : pass_on;
}

// Stays.

/// Succeeds if it is staying now.
result guest::arrive() {
  if (stage_ == stage::staying) return cupti::success;
  if (stage_ == stage::alone) return refusal_ != cupti::success ? refusal_ : pass_on;
  if (request_ == nullptr) return invalid_operation;
  if (const guest* other = staying) {
    if (!std::exchange(has_been_refused_, true)) {
      busytime::detail::complain(std::string{name_} + " records no GPU work while " + other->name_ +
                                 " does");
    }
    return cupti::another_subscriber;
  }
  const busytime::abi::admission given = engine_.guests->admit(&hooks_);
  if (!given.is_admitted) {
    go_alone(given.library);
    return refusal_ != cupti::success ? refusal_ : pass_on;
  }
  if (std::exchange(exit_handler_in_, process_id()) != process_id()) std::atexit(before_exit);
  staying = this;
  has_unsubscribed_ = has_been_refused_ = false;
  real.bind(given.library, given.subscriber);
  set_thread_ids();
  copier_.open({request_, complete_, clock_});
  stage_ = stage::staying;
  tell_of_callbacks(true);
  return cupti::success;
}

/// A program may exit in the middle of a profile. This runs before the profiler's static objects
/// are destroyed, and busytime's last flush after that. A forked child may have inherited a held
/// lock.
void guest::before_exit() {
  guest* const last = staying;
  if (last == nullptr || last->exit_handler_in_ != process_id()) return;
  last->callback_ = nullptr;
  last->copier_.abandon();
}

void guest::leave() {
  if (stage_ != stage::staying) return;
  tell_of_callbacks(false);
  for (u32 kind = 0; kind < kinds_.size(); ++kind) {
    if (kinds_[kind]) engine_.guests->switch_records(kind, false);
  }
  kinds_.reset();
  stage_ = stage::between_stays;
  copier_.hand_over(true);
  staying = nullptr;
  engine_.guests->release();
}

/// Tells the real CUPTI all that was only remembered. Of two files of CUPTI in a process, only the
/// first to be used works, so that is busytime's `library` if it has used one.
void guest::go_alone(void* library) {
  real.bind(library != nullptr ? library : real.library());
  stage_ = stage::alone;
  if (callback_ != nullptr) {
    refusal_ = real(call::subscribe, &real_handle_, callback_.load(), argument_.load());
    if (refusal_ != cupti::success) {
      real_handle_ = nullptr;
      return;
    }
    tell_of_callbacks(true);
  }
  set_thread_ids();
  if (clock_ != wall_clock) real(call::register_clock, clock_.load());
  real(call::register_buffers, request_, complete_);
}

void guest::set_thread_ids() {
  if (thread_id_type_ == 0) return;
  std::size_t size = sizeof thread_id_type_;
  real.is_v2() ? real(call::set_attribute, thread_id_attribute, &size, &thread_id_type_)
               : real(call::set_thread_id_type, thread_id_type_);
}

}  // namespace sharing
