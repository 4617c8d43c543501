/* The C interface on a real GPU. It is compiled with the per-thread default stream. */
#include <busytime/busytime.h>
#include <cuda_runtime_api.h>
#include <string.h>

#include "../c/require.h"

enum { fills = 8, bytes = 256 << 20 };

static int without_gpu(void) {
  const char* required = getenv("BUSYTIME_REQUIRE_GPU");
  const int failed = required != NULL && strcmp(required, "1") == 0;
  fprintf(stderr, "%s: there is no CUDA device\n", failed ? "FAILED" : "SKIPPED");
  return failed ? 1 : 77;
}

static void time_fills(const char* name, cudaStream_t stream, void* memory) {
  busytime_measurement m = {.size = sizeof m};
  busytime_scope* call = busytime_open_stream(name, stream);
  busytime_ticket* ticket = NULL;
  for (int i = 0; i < fills; ++i) REQUIRE(cudaMemsetAsync(memory, i, bytes, stream) == cudaSuccess);
  ticket = busytime_stop(call);
  REQUIRE(busytime_ticket_get(ticket, &m) == BUSYTIME_OK);
  busytime_ticket_free(ticket);
  printf("%s: %d operations, busy %.3f ms, elapsed %.3f ms %s\n", name, (int)m.operations,
         m.busy_ms, m.elapsed_ms, m.reason);
  REQUIRE(m.complete == 1 && m.operations == fills);
  /* No GPU fills memory at 20 TB/s, and the event pair lies around the work. */
  REQUIRE(m.busy_ms > (double)fills * bytes / 20e9);
  REQUIRE(m.busy_ms < m.elapsed_ms * 1.01);
}

int main(void) {
  int devices = 0;
  void* memory = NULL;
  cudaStream_t side = NULL;
  char* json = NULL;
  REQUIRE(busytime_start(NULL) == BUSYTIME_OK);
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) return without_gpu();
  REQUIRE(cudaMalloc(&memory, bytes) == cudaSuccess);
  REQUIRE(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking) == cudaSuccess);
  busytime_name_stream(0, "this thread's stream");
  busytime_name_stream(side, "side stream");

  busytime_push("both");
  time_fills("stream 0", 0, memory);
  time_fills("side", side, memory);
  REQUIRE(busytime_pop() == BUSYTIME_OK);

  json = busytime_report_json(-1);
  REQUIRE(json != NULL);
  REQUIRE(strstr(json, "\"this thread's stream\"") != NULL);
  REQUIRE(strstr(json, "\"side stream\"") != NULL);
  busytime_free(json);
  return busytime_print();
}
