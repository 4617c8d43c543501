/* Compiled with the legacy and with the per-thread default stream. */
#include <busytime/busytime.h>

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
void use_per_thread_stream(void) {
#else
void use_legacy_stream(void) {
#endif
  busytime_push_stream("push", 0);
  busytime_close(busytime_open_stream("open", 0));
  busytime_name_stream(0, "name");
  busytime_push("none");
  (busytime_push_stream)("function", 0);
}
