// What a sampler has to do, and what it may use.
#pragma once

#include <cstdint>

#include "../cupti/library/cupti_api.hpp"
#include "../definitions.hpp"
#include "../threads/thread_registry.hpp"
#include "sample_queue.hpp"

BUSYTIME_BEGIN_DETAIL

struct sampler_services {
  capture_listener& listener;
  const driver_api& driver;
  const cupti_api& cupti;
  thread_registry& threads;
  definitions& defined;
  sample_queue& queue;
};

struct sampling_round {
  vector<std::uint32_t> new_devices;  ///< the program has begun to use them since the last round
  bool paused;                        ///< and the work from before the pause has finished
  bool hurry;                         ///< someone waits for a result
};

/// All its functions are called on one thread, which serves no other sampler.
class sampler_base {
 public:
  virtual ~sampler_base() = default;

  /// Queues what is new. Returns the time until the next round, or `never` if it has given up.
  virtual nanoseconds sample(const sampling_round& round) = 0;

  /// Whether work that began now would be missed.
  [[nodiscard]] virtual bool is_starting() const { return false; }
};

BUSYTIME_END_DETAIL
