// The parameters of CUPTI's PM sampling and of its host API, as release 12.6 has them. Later
// releases only append members. tests/package/abi compares them with NVIDIA's headers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../../base/containers/vector.hpp"

BUSYTIME_BEGIN_DETAIL

namespace pm {

enum error : int {
  invalid_operation = 7,
  out_of_memory = 8,
  hardware_busy = 26,
  no_rights = 35,
  no_rights_in_guest = 40,
};

enum trigger : std::uint32_t { by_cycles = 0, by_time = 1 };
inline constexpr std::uint32_t sampling_profiler = 1;

/// Begins every struct. `size` reaches to the end of the last member, without the padding.
struct header {
  std::size_t size;
  void* reserved = nullptr;
};

struct initialize {
  header head{sizeof(initialize)};
};

struct chip_name {
  header head{sizeof(chip_name)};
  std::size_t device = 0;
  const char* name = nullptr;
};

struct host_initialize {
  header head{sizeof(host_initialize)};
  std::uint32_t profiler = sampling_profiler;
  const char* chip = nullptr;
  const std::uint8_t* availability = nullptr;
  void* host = nullptr;
};

/// For the calls that take nothing but a sampling object.
struct object {
  header head{sizeof(object)};
  void* handle = nullptr;
};

struct add_metrics {
  header head{sizeof(add_metrics)};
  void* host = nullptr;
  const char* const* names = nullptr;
  std::size_t count = 0;
};

struct config_size {
  header head{sizeof(config_size)};
  void* host = nullptr;
  std::size_t bytes = 0;
};

/// For the calls that fill a configuration image or initialise a counter data image.
struct image {
  header head{sizeof(image)};
  void* handle = nullptr;
  std::size_t bytes = 0;
  std::uint8_t* data = nullptr;
};

inline image image_of(void* handle, vector<std::uint8_t>& bytes) {
  return {{sizeof(image)}, handle, bytes.size(), bytes.data()};
}

struct evaluate {
  header head{sizeof(evaluate)};
  void* host = nullptr;
  const std::uint8_t* data = nullptr;
  std::size_t bytes = 0, index = 0;
  const char* const* names = nullptr;
  std::size_t count = 0;
  double* values = nullptr;
};

struct enable {
  header head{sizeof(enable)};
  std::size_t device = 0;
  void* sampler = nullptr;
};

struct configure {
  header head{offsetof(configure, mode) + sizeof mode};
  void* sampler = nullptr;
  std::size_t bytes = 0;
  const std::uint8_t* config = nullptr;
  std::size_t hardware_bytes = 0;
  std::uint64_t interval = 0;
  trigger mode = by_time;
  std::uint32_t append_mode = 0;  ///< from 12.8; 0 keeps the oldest samples
};

struct data_size {
  header head{sizeof(data_size)};
  void* sampler = nullptr;
  const char* const* names = nullptr;
  std::size_t count = 0;
  std::uint32_t samples = 0;
  std::size_t bytes = 0;
};

struct decode {
  header head{offsetof(decode, overflow) + sizeof overflow};
  void* sampler = nullptr;
  std::uint8_t* data = nullptr;
  std::size_t bytes = 0;
  std::uint32_t stop_reason = 0;
  std::uint8_t overflow = 0;
};

inline constexpr std::uint32_t image_is_full = 1;

struct data_info {
  header head{sizeof(data_info)};
  const std::uint8_t* data = nullptr;
  std::size_t bytes = 0;
  std::size_t total = 0, populated = 0, completed = 0;
};

struct sample_info {
  header head{sizeof(sample_info)};
  void* sampler = nullptr;
  const std::uint8_t* data = nullptr;
  std::size_t bytes = 0, index = 0;
  std::uint64_t start = 0, end = 0;
};

}  // namespace pm

BUSYTIME_END_DETAIL
