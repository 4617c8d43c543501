// The buffers that the fake CUPTI has borrowed.
#include <algorithm>
#include <cstring>
#include <mutex>

#include "state.hpp"

namespace fake {
namespace {

struct loan {
  std::uint8_t* data;
  std::size_t size, used;
  std::uint32_t thread;
};

std::mutex flushing, mutex;
std::array<loan, 4096> loans;
std::size_t count = 0;
std::array<switch_record, 64> switches;
std::size_t switch_count = 0;
std::atomic<std::size_t> most_bytes{0};
thread_local std::uint32_t flushes = 0;
std::atomic<bool> held{false}, spoils{false}, spoilt_again{false};
std::atomic<const std::uint8_t*> spoilt{nullptr};
std::atomic<void (*)()> in_flush{nullptr};
std::atomic<std::uint32_t> threads{0}, refusals{0};

/// Returns the oldest buffer that `wanted` accepts to its owner.
template <class Wanted>
bool give_back(Wanted wanted) {
  std::unique_lock lock{mutex};
  loan* const end = loans.data() + count;
  loan* const found = std::find_if(loans.data(), end, wanted);
  if (found == end) return false;
  const loan back = *found;
  std::copy(found + 1, end, found);
  --count;
  lock.unlock();
  if (spoils.exchange(false)) {
    back.data[back.used] = CUPTI_ACTIVITY_KIND_MEMCPY;
    spoilt = back.data;
  }
  state.complete.load()(nullptr, 0, back.data, back.size, back.used);
  return true;
}

loan borrow(std::uint32_t thread) {
  loan added{nullptr, 0, 0, thread};
  std::size_t most_records = 0;
  state.request.load()(&added.data, &added.size, &most_records);
  if (added.data == nullptr) return added;
  if (added.data == spoilt) spoilt_again = true;
  added.data[0] = 0;
  return added;
}

/// A real CUPTI clears the whole buffer; this one only where the next record would begin.
bool append(loan& to, const void* record) {
  const std::size_t size = size_of(record);
  if (to.used + size > to.size) return false;
  std::memcpy(to.data + to.used, record, size);
  to.used += size;
  if (to.used < to.size) to.data[to.used] = 0;
  return true;
}

}  // namespace

std::size_t size_of(const void* record) {
  if (static_cast<const CUpti_Activity*>(record)->kind == switch_kind) return sizeof(switch_record);
  switch (static_cast<const CUpti_Activity*>(record)->kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(copy_record);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER: return sizeof(paging_record);
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE: return sizeof(CUpti_ActivityGraphTrace2);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION: return sizeof(CUpti_ActivityExternalCorrelation);
    default: return sizeof(kernel_record);
  }
}

void store(const void* record) {
  thread_local const std::uint32_t own_number = ++threads;
  const std::uint32_t thread = state.buffers_per_thread ? own_number : 0;
  {
    const std::lock_guard lock{mutex};
    for (std::size_t i = count; i-- > 0;) {
      if (loans[i].thread == thread && append(loans[i], record)) return;
    }
  }
  if (!held) give_back([&](const loan& each) { return each.thread == thread; });
  loan added = borrow(thread);
  if (!append(added, record)) {
    ++refusals;
    ++state.dropped;
    return;
  }
  const std::lock_guard lock{mutex};
  loans.at(count++) = added;
}

void store_switch(const switch_record& record) {
  const std::lock_guard lock{flushing};
  switches.at(switch_count++) = record;
}

void flush(bool forced) {
  ++flushes;
  if (const auto action = in_flush.exchange(nullptr)) action();
  if (held && !forced) return;
  const std::lock_guard one_at_a_time{flushing};
  std::unique_lock lock{mutex};
  std::size_t left = count;
  lock.unlock();
  while (left-- > 0) give_back([](const loan& /*any*/) { return true; });
  if (switch_count == 0) return;
  loan own = borrow(0);
  for (std::size_t i = 0; i < switch_count; ++i) append(own, &switches.at(i));
  switch_count = 0;
  state.complete.load()(nullptr, 0, own.data, own.size, own.used);
}

void borrow_buffers(int number) {
  for (; number > 0; --number) {
    const loan added = borrow(0);
    const std::lock_guard lock{mutex};
    loans.at(count++) = added;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < count; ++i) bytes += loans[i].size;
    most_bytes = std::max(most_bytes.load(), bytes);
  }
}

std::size_t most_bytes_held() { return most_bytes; }

void in_next_flush(void (*action)()) { in_flush = action; }

void spoil_next_buffer() { spoils = true; }

bool was_spoilt_buffer_reused() { return spoilt_again; }

void hold_buffers(bool hold) { held = hold; }

std::uint32_t flushes_on_this_thread() { return flushes; }

std::uint32_t buffers_refused() { return refusals; }

}  // namespace fake
