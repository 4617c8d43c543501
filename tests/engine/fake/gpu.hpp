// A stand-in for a GPU, behind a fake libcuda.so.1 and a fake CUPTI. It exists to inject faults:
// whether capture works is shown only by tests/gpu, on a real one.
//
// The environment sets it up:
//   FAKE_CUPTI_VERSION=n   the API version that CUPTI claims
//                          a copy of the library takes it from the file "version" beside it
//   FAKE_DRIVER_VERSION=n  the version that the driver claims
//   FAKE_DRIFT=n           CUPTI's clock runs n percent fast
//   FAKE_REFUSED=what      "callback <domain> <id>", "kind <n>" or "attribute <n>"
//   FAKE_HOLDER=name       another client has subscribed
//   FAKE_SHARER=1          another has, and lets clients of the V2 interface in
//   FAKE_FAIL=n            the n-th call of the driver or CUPTI fails
//   FAKE_KEEP_FAILING=1    and so does every later call of that function
//   FAKE_BROKEN=function   every call of this function fails; "sharing": each request for that
//   FAKE_ITERATOR=library  a real CUPTI, which then walks the buffers
//   FAKE_PM_ERROR=n        what a failing call of PM sampling gives
//   FAKE_CHIP=name         the chip, if not GH100
//   FAKE_GPM=1             NVML has GPM
//   FAKE_MIG=n             the device is a MIG instance, with n of its GPU instance's 2 slices
//   FAKE_CARDS=n           how many GPUs NVML counts
//   FAKE_VISIBLE_GPUS=n    how many the driver counts
//   FAKE_CAPABILITY=n      ten times the compute capability, if not 90
//   FAKE_NEIGHBOUR=n       NVML lists another process, which uses n percent of the GPU
//   FAKE_HOST_PID=n        what NVML calls this process
//   FAKE_CLOCK_EVENTS=n    NVML's reasons for a lower clock
#pragma once

#include <cupti.h>
#include <chrono>
#include <cstdint>

namespace fake {

using std::chrono::nanoseconds;

/// What becomes of an operation's record.
enum class fate {
  delivered,
  dropped,  ///< and counted by CUPTI
  taken,    ///< by another client, without a word
  untimed,
  inverted,  ///< it ends before it starts
  duplicated,
  late,  ///< until `deliver_late`
  unknown_kind,
};

struct work {
  nanoseconds length{1000};
  fake::fate fate = fake::fate::delivered;
  CUstream stream = nullptr;
  const char* name = "kernel";       ///< must stay valid until the record has been read
  const char* stale_name = nullptr;  ///< what the record says instead
  nanoseconds preempted{0};          ///< another process runs for this long in the middle of it
  CUresult result = CUDA_SUCCESS;    ///< of the launch
};

/// The program's CUDA calls. Each initialises CUDA if need be, and returns when its work has ended.
void initialize();
/// Uses up a graph id, as the beginning of a capture does.
void make_graph();
/// A cuInit that fails.
CUresult find_no_device();
CUstream create_stream();
void destroy_stream(CUstream stream);
void kernel(const work& what);
void copy(const work& what, std::uint64_t bytes, CUpti_ActivityMemcpyKind direction,
          CUpti_ActivityMemoryKind source, CUpti_ActivityMemoryKind target);
void fill(const work& what, std::uint64_t bytes);
void allocate(CUdeviceptr address, std::size_t bytes, CUresult result = CUDA_SUCCESS);
/// `meanwhile` runs inside the call, when the address is free again.
void free(CUdeviceptr address, void (*meanwhile)() = nullptr);

/// A call in `api_calls` that has no effect, but for those that begin and end a capture.
void call(const char* name);
/// The replay of a graph whose record is of the kind GRAPH_TRACE.
void whole_graph(const work& what);
/// The replay of a graph of one kernel, from before tracing began.
void old_graph(const work& what);
void unload_module();
void set_has_context(bool has);
/// Is called inside cuptiSubscribe, where the real one calls the loader.
void on_subscribe(void (*action)());
void on_finalize(void (*action)());

/// A unified-memory event that begins now.
void page(CUpti_ActivityUnifiedMemoryCounterKind kind, std::uint64_t value, std::uint32_t flags,
          nanoseconds length);

/// The context ends in this error, and only a forced flush returns buffers.
void fault(CUresult error);
void synchronize(CUstream stream);
void deliver_late();
/// While held, only a forced flush returns buffers.
void hold_buffers(bool hold);
void in_next_flush(void (*action)());
/// A record begins behind the end of the next buffer that comes back.
void spoil_next_buffer();
bool was_spoilt_buffer_reused();
/// Has CUPTI ask for buffers, as for the records of a large graph.
void borrow_buffers(int number);
std::size_t most_bytes_held();
void hold_events(bool hold);
void step_clock(nanoseconds by);
void set_next_correlation(std::uint32_t id);
void detach(const char* message);
/// The calling thread gets the signal inside its next call of `function`.
void raise_in(const char* function, int signal);
/// Changes FAKE_BROKEN in mid-run; null mends the function. The text must outlast the destructors
/// of statics, during which the engine's thread still makes calls.
void set_broken(const char* function);
void set_attribute(CUdevice_attribute which, int value);

bool is_initialized();
bool is_subscribed();
bool are_kernels_recorded();
bool are_peer_copies_recorded();
std::uint32_t times_finalized();
bool are_counters_taken();
bool are_counters_running();
/// Whether CUPTI was subscribed to before cuInit returned, so before any kernel could run.
bool subscribed_in_time();
std::uint32_t contexts_retained();
std::uint32_t events_captured();
bool uses_pinned_memory();
std::uint32_t events_created();
std::uint32_t flushes_on_this_thread();
/// How often CUPTI asked for a buffer and got none, which crashes a real one before 12.9.
std::uint32_t buffers_refused();
/// The function in which FAKE_FAIL has struck; null if it has not.
const char* failed_call();

}  // namespace fake
