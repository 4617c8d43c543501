// The program's side: CUDA calls that raise CUPTI's callbacks and leave records.
#include <dlfcn.h>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <optional>

#include "state.hpp"

namespace fake {

shared_state state;

namespace {

std::atomic<std::int64_t> clock_offset{1'700'000'000'000'000'000};
std::atomic<std::uint32_t> next_correlation{1}, last_stream{2};
/// As in the real driver, a handle points at memory that changes only when it is destroyed.
std::uintptr_t context_cell = 0;
std::array<std::uintptr_t, 1U << 17U> streams;
std::optional<kernel_record> late_record;

/// `body` is given the call's correlation id.
template <class Body>
void call(CUpti_CallbackId id, const void* parameters, Body body, CUresult result = CUDA_SUCCESS,
          const char* symbol = nullptr) {
  std::uint64_t memo = 0;
  CUpti_CallbackData data{};
  data.callbackSite = CUPTI_API_ENTER;
  data.symbolName = symbol;
  data.functionParams = parameters;
  data.functionReturnValue = &result;
  data.context = state.initialized ? context() : nullptr;
  data.contextUid = context_id;
  data.correlationData = &memo;
  while (data.correlationId == 0) data.correlationId = next_correlation++;
  tell(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  body(data.correlationId);
  data.callbackSite = CUPTI_API_EXIT;
  tell(CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

template <class Record>
void deliver(Record record, fate what) {
  if (!state.kinds[record.kind]) return;
  switch (what) {
    case fate::dropped: ++state.dropped; return;
    case fate::taken: return;
    case fate::untimed: record.start = record.end = 0; break;
    case fate::inverted: record.end = record.start - 1; break;
    case fate::duplicated: store(&record); break;
    case fate::unknown_kind: record.kind = static_cast<CUpti_ActivityKind>(200); break;
    case fate::late:
      if constexpr (std::is_same_v<Record, kernel_record>) late_record = record;
      return;
    case fate::delivered: break;
  }
  store(&record);
}

template <class Record>
void run(CUpti_CallbackId id, const void* parameters, const work& what, Record record) {
  initialize();
  call(
      id, parameters,
      [&](std::uint32_t correlation) {
        if (what.result != CUDA_SUCCESS) return;
        record.correlationId = correlation;
        record.contextId = context_id;
        record.streamId = id_of(what.stream);
        record.start = timestamp();
        record.end = record.start + static_cast<std::uint64_t>(what.length.count());
        const auto away = static_cast<std::uint64_t>(what.preempted.count());
        const std::uint64_t middle = record.start + (record.end - record.start) / 2;
        record.end += away;
        while (timestamp() < record.end) {
        }
        if (away > 0 && state.kinds[switch_kind]) {
          store_switch({switch_kind, context_id, middle, 2, 0});
          store_switch({switch_kind, context_id, middle + away, 1, 0});
        }
        deliver(record, what.fate);
      },
      what.result, what.name);
}

template <class Record>
void run_copy(const work& what, CUpti_ActivityKind kind, const copy_record& like) {
  Record record{};
  record.kind = kind;
  record.bytes = like.bytes;
  record.copyKind = like.copyKind;
  record.srcKind = like.srcKind;
  record.dstKind = like.dstKind;
  const cuMemcpyAsync_params parameters{0, 0, like.bytes, what.stream};
  run(CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync, &parameters, what, record);
}

}  // namespace

std::uint64_t timestamp() {
  const nanoseconds steady = std::chrono::steady_clock::now().time_since_epoch();
  static const char* const drift = std::getenv("FAKE_DRIFT");
  static const long percent = drift != nullptr ? std::atol(drift) : 0;
  return static_cast<std::uint64_t>(steady.count() + steady.count() * percent / 100 + clock_offset);
}

CUcontext context() { return reinterpret_cast<CUcontext>(&context_cell); }

std::uint32_t id_of(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return 1;
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t*>(stream) - streams.data());
}

void tell(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const CUpti_CallbackFunc callback = state.callback;
  if (callback != nullptr && state.callbacks[domain][id]) callback(state.client, domain, id, data);
}

static void inject() {
  const char* injection = std::getenv("CUDA_INJECTION64_PATH");
  void* library = injection != nullptr ? dlopen(injection, RTLD_NOW) : nullptr;
  if (library != nullptr) reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"))();
}

void initialize() {
  if (state.initialized) return;
  // As in the real driver, other threads wait for the one that initialises it.
  static std::recursive_mutex turn;
  const std::lock_guard held{turn};
  if (state.initialized) return;
  const cuInit_params parameters{0};
  call(CUPTI_DRIVER_TRACE_CBID_cuInit, &parameters, [](std::uint32_t /*correlation*/) {
    inject();
    state.initialized = true;
    const CUpti_ResourceData nothing{};
    tell(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, &nothing);
  });
}

void make_graph() { ++state.graphs; }

CUresult find_no_device() {
  const cuInit_params parameters{0};
  call(
      CUPTI_DRIVER_TRACE_CBID_cuInit, &parameters, [](std::uint32_t /*correlation*/) { inject(); },
      CUDA_ERROR_NO_DEVICE);
  return CUDA_ERROR_NO_DEVICE;
}

CUstream create_stream() {
  initialize();
  auto* stream = reinterpret_cast<CUstream>(&streams.at(++last_stream));
  const cuStreamCreate_params parameters{&stream, 0};
  call(CUPTI_DRIVER_TRACE_CBID_cuStreamCreate, &parameters, [](std::uint32_t /*id*/) {});
  return stream;
}

void use(CUstream stream) {
  if (stream > CU_STREAM_PER_THREAD && streams.at(id_of(stream)) != 0) std::abort();
}

void call(const char* name) {
  initialize();
  for (const api_call& known : api_calls) {
    if (std::strcmp(known.name, name) != 0) continue;
    call(known.id, nullptr, [name](std::uint32_t /*id*/) {
      if (std::strstr(name, "apture") != nullptr)
        state.capturing = std::strstr(name, "Begin") != nullptr;
    });
  }
}

void whole_graph(const work& what) {
  CUpti_ActivityGraphTrace2 record{};
  record.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
  const cuGraphLaunch_params parameters{nullptr, what.stream};
  run(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &parameters, what, record);
}

void old_graph(const work& what) {
  kernel_record record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = what.name;
  record.graphNodeId = std::uint64_t{1} << 32U;
  const cuGraphLaunch_params parameters{reinterpret_cast<CUgraphExec>(&state.graphs), what.stream};
  run(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &parameters, what, record);
}

void unload_module() {
  const CUpti_ResourceData nothing{};
  tell(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, &nothing);
}

void destroy_stream(CUstream stream) {
  const cuStreamDestroy_v2_params parameters{stream};
  call(CUPTI_DRIVER_TRACE_CBID_cuStreamDestroy_v2, &parameters,
       [&](std::uint32_t /*id*/) { ++streams[id_of(stream)]; });
}

void kernel(const work& what) {
  kernel_record record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = what.stale_name != nullptr ? what.stale_name : what.name;
  record.gridX = 6;
  record.gridY = 5;
  record.gridZ = 4;
  record.blockX = 32;
  record.blockY = 2;
  record.blockZ = 1;
  record.registersPerThread = 40;
  record.staticSharedMemory = 256;
  record.dynamicSharedMemory = 1024;
  cuLaunchKernel_params parameters{};
  parameters.hStream = what.stream;
  run(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &parameters, what, record);
}

void copy(const work& what, std::uint64_t bytes, CUpti_ActivityMemcpyKind direction,
          CUpti_ActivityMemoryKind source, CUpti_ActivityMemoryKind target) {
  copy_record record{};
  record.bytes = bytes;
  record.copyKind = static_cast<std::uint8_t>(direction);
  record.srcKind = static_cast<std::uint8_t>(source);
  record.dstKind = static_cast<std::uint8_t>(target);
  if (direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP) {
    run_copy<CUpti_ActivityMemcpyPtoP4>(what, CUPTI_ACTIVITY_KIND_MEMCPY2, record);
  } else {
    run_copy<copy_record>(what, CUPTI_ACTIVITY_KIND_MEMCPY, record);
  }
}

void fill(const work& what, std::uint64_t bytes) {
  CUpti_ActivityMemset4 record{};
  record.kind = CUPTI_ACTIVITY_KIND_MEMSET;
  record.bytes = bytes;
  record.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  const cuMemsetD8Async_params parameters{0, 0, bytes, what.stream};
  run(CUPTI_DRIVER_TRACE_CBID_cuMemsetD8Async, &parameters, what, record);
}

void allocate(CUdeviceptr address, std::size_t bytes, CUresult result) {
  initialize();
  const cuMemAlloc_v2_params parameters{&address, bytes};
  call(
      CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, &parameters, [](std::uint32_t /*id*/) {}, result);
}

void free(CUdeviceptr address, void (*meanwhile)()) {
  const cuMemFree_v2_params parameters{address};
  call(CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, &parameters, [&](std::uint32_t /*id*/) {
    if (meanwhile != nullptr) meanwhile();
  });
}

void page(CUpti_ActivityUnifiedMemoryCounterKind kind, std::uint64_t value, std::uint32_t flags,
          nanoseconds length) {
  paging_record record{};
  record.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;
  record.counterKind = kind;
  record.value = value;
  record.flags = flags;
  record.start = timestamp();
  if (length.count() > 0) record.end = record.start + static_cast<std::uint64_t>(length.count());
  if (state.counters[kind]) deliver(record, fate::delivered);
}

void fault(CUresult error) {
  hold_buffers(true);
  state.sticky_error = error;
}

void synchronize(CUstream stream) {
  const cuStreamSynchronize_params parameters{stream};
  call(
      CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, &parameters, [](std::uint32_t /*id*/) {},
      state.sticky_error);
}

void deliver_late() { store(&late_record.value()); }
void hold_events(bool hold) { state.events_held = hold; }
void step_clock(nanoseconds by) { clock_offset += by.count(); }
void set_next_correlation(std::uint32_t id) { next_correlation = id; }
void set_attribute(CUdevice_attribute which, int value) { state.attributes[which] = value; }

void detach(const char* message) {
  CUpti_StateData data{};
  data.notification = {CUPTI_ERROR_UNKNOWN, message};
  tell(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
  state.callback = nullptr;
  for (std::atomic<bool>& enabled : state.kinds) enabled = false;
}

void set_has_context(bool has) { state.has_context = has; }
void on_subscribe(void (*action)()) { state.on_subscribe = action; }
void on_finalize(void (*action)()) { state.on_finalize = action; }
bool subscribed_in_time() { return state.subscribed_in_time; }
std::uint32_t contexts_retained() { return state.retained; }
std::uint32_t events_captured() { return state.captured_events; }
bool is_initialized() { return state.initialized; }
bool are_kernels_recorded() { return state.kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL]; }
bool are_peer_copies_recorded() { return state.kinds[CUPTI_ACTIVITY_KIND_MEMCPY2]; }
std::uint32_t times_finalized() { return state.finalized; }
bool is_subscribed() { return state.callback != nullptr; }
bool are_counters_taken() { return state.counters_taken; }
bool are_counters_running() { return state.counters_running; }
bool uses_pinned_memory() { return state.pinned_memory; }
std::uint32_t events_created() { return state.events; }

}  // namespace fake
