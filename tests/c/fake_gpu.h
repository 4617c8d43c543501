/* The fake GPU of tests/engine, for C and Fortran. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Returns when the kernel has ended. */
void fake_kernel(int microseconds);
struct CUstream_st* fake_stream(void);  // NOLINT(modernize-redundant-void-arg)
void fake_kernel_on(struct CUstream_st* stream, int microseconds);
/* While they are held, the records of kernels do not arrive. */
void fake_kernel_on_another_thread(int microseconds);
void fake_hold_buffers(int hold);

#ifdef __cplusplus
}
#endif
