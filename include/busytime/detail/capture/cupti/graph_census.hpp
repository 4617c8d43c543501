// Tells whether graphs are being made while CUPTI is gone. Nothing else shows a stream capture on
// another thread, and asking whether the GPU is idle would invalidate it.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <string>

#include "../../os/clock.hpp"
#include "../driver.hpp"

BUSYTIME_BEGIN_DETAIL

/// One thread at a time.
class graph_census {
 public:
  static constexpr const char* obstacle = "a graph may have been in capture";

  explicit graph_census(const driver_api& driver) : driver_{driver} {}

  /// All graphs so far have been seen. False if later ones can't be counted.
  bool begin() { return (last_id_ = next_id()) != 0; }

  void count() {
    const std::uint64_t id = next_id();
    if (id == 0 ? last_id_ != 0 : id != last_id_ + 1) changed_at_ = now();
    if (id != 0) last_id_ = id;
  }

  /// A capture makes a graph as it begins, and is taken to end within this time.
  [[nodiscard]] bool may_hide_capture() const { return changed_at_ > now() - 2 * second; }

 private:
  /// The driver numbers the graphs of a process from 1. CUPTI tells a graph's id, but initialises
  /// itself again for that, so it is read from the graph's DOT file. 0 if it can't be had.
  [[nodiscard]] std::uint64_t next_id() const {
    void* graph = nullptr;
    if (driver_.create_graph == nullptr || driver_.destroy_graph == nullptr ||
        driver_.print_graph == nullptr || driver_.create_graph(&graph, 0) != cu::success) {
      return 0;
    }
    std::array<char, 256> text{};
    const int file = memfd_create("busytime", MFD_CLOEXEC);
    const std::string path = "/proc/self/fd/" + std::to_string(file);
    const bool is_read = file >= 0 && driver_.print_graph(graph, path.c_str(), 0) == cu::success &&
                         pread(file, text.data(), text.size() - 1, 0) > 0;
    if (file >= 0) ::close(file);
    driver_.destroy_graph(graph);
    const char* name = is_read ? std::strstr(text.data(), "cluster_") : nullptr;
    return name != nullptr ? std::strtoull(name + std::strlen("cluster_"), nullptr, 10) : 0;
  }

  const driver_api& driver_;
  std::uint64_t last_id_ = 0;
  nanoseconds changed_at_ = -never;
};

BUSYTIME_END_DETAIL
