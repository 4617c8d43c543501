// A radix sort, alone and beside a stream that fills the SMs. Events count the sort's waiting as
// well as its work; busy time counts only the work.
#include <string>

#include <busytime/busytime.hpp>
#include <busytime/replay.hpp>
#include <cub/device/device_radix_sort.cuh>

#include "common.cuh"

__global__ void scramble(unsigned* keys) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  keys[index] = index * 2654435761U;
}

__global__ void other_work() { work_for(1000); }

class sorter {
 public:
  explicit sorter(int count) : count_{count} {
    const auto keys = static_cast<unsigned>(count);
    check(cudaMalloc(&keys_, keys * sizeof(unsigned)));
    check(cudaMalloc(&sorted_, keys * sizeof(unsigned)));
    sort(nullptr);  // without scratch memory, CUB only says how much it needs
    check(cudaMalloc(&scratch_, scratch_bytes_));
    scramble<<<keys / block_size, block_size>>>(keys_);
    check(cudaDeviceSynchronize());
  }
  sorter(const sorter&) = delete;
  sorter& operator=(const sorter&) = delete;
  ~sorter() {
    cudaFree(keys_);
    cudaFree(sorted_);
    cudaFree(scratch_);
  }

  void sort(cudaStream_t stream) {
    check(cub::DeviceRadixSort::SortKeys(scratch_, scratch_bytes_, keys_, sorted_, count_, 0, 32,
                                         stream));
  }

 private:
  int count_;
  unsigned* keys_ = nullptr;
  unsigned* sorted_ = nullptr;
  void* scratch_ = nullptr;
  std::size_t scratch_bytes_ = 0;
};

void time_sort(const std::string& name, sorter& keys, cudaStream_t stream) {
  busytime::scope sort{name, stream};
  keys.sort(stream);
  const busytime::measurement m = sort.stop().get();
  if (m.elapsed && m.busy) {
    std::printf("%-20s events %7.3f ms   busy %7.3f ms\n", name.c_str(), m.elapsed->count(),
                m.busy->count());
  } else {
    std::printf("%-20s not measured: %s\n", name.c_str(), m.reason.c_str());
  }
}

void compare(const std::string& size, sorter& keys, cudaStream_t stream, cudaStream_t other) {
  time_sort(size + " alone", keys, stream);
  {
    BUSYTIME_SCOPE("other work");
    for (int i = 0; i < 20; ++i) other_work<<<full_grid(), block_size, 0, other>>>();
  }
  time_sort(size + " crowded", keys, stream);
  check(cudaDeviceSynchronize());
}

int show_recording() {
  std::puts("There is no GPU here. This is a recording of a real run, analysed just now.\n");
  const busytime::replayed recording = busytime::replay(SORT_RECORDING);
  if (recording.outcome) return busytime::print(recording.result, stdout) ? 0 : 1;
  std::fprintf(stderr, "%s\n", recording.outcome.error.c_str());
  return 1;
}

int main() {
  busytime::start();  // CUPTI 12 has to begin before CUDA does
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) return show_recording();

  cudaStream_t stream = new_stream();
  cudaStream_t other = new_stream();
  busytime::name_stream(stream, "sorting");
  busytime::name_stream(other, "other");
  sorter small{1 << 18};
  sorter large{1 << 24};
  {
    BUSYTIME_SCOPE("warm-up", stream);  // CUDA loads a kernel at its first launch
    small.sort(stream);
    large.sort(stream);
    other_work<<<full_grid(), block_size, 0, other>>>();
  }
  check(cudaDeviceSynchronize());
  busytime::reset();

  compare("2^18 keys", small, stream, other);
  compare("2^24 keys", large, stream, other);
  std::puts("");
  return busytime::print(busytime::collect(), stdout) ? 0 : 1;
}
