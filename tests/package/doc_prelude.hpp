// What a fragment in the manual may use without declaring it.
#pragma once

#include <cuda_runtime.h>
#include <busytime/busytime.hpp>
#include <thread>

extern cudaStream_t stream;
extern cudaStream_t copy_stream;
extern int steps;

void upload(cudaStream_t on);
void solve(cudaStream_t on);
void tune(double milliseconds);
