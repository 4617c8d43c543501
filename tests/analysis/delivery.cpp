#include <algorithm>
#include <map>

#include "simulator.hpp"

namespace sim {
namespace {

struct delayed_record {
  operation_record record;
  nanoseconds due;
  delayed_thread launch;
};

/// Each record with the time at which it comes: soon after its end, or much later.
std::vector<delayed_record> delay_records(const batch& records, random_source& rng) {
  std::map<std::uint32_t, delayed_thread> launches;
  std::map<std::uint16_t, std::uint32_t> in_call;
  for (const note& event : records.notes) {
    if (event.kind == note_kind::enter) in_call[event.thread] = event.enter().correlation;
    if (event.kind == note_kind::leave)
      launches[in_call[event.thread]] = {event.time, event.thread};
  }
  const nanoseconds usual = rng.one_in(2) ? 50 * us : 8 * ms;
  const int stragglers = rng.one_in(2) ? 50 : 1000000;
  std::vector<delayed_record> delayed;
  for (const operation_record& op : records.operations) {
    const nanoseconds lag = rng.below(rng.one_in(stragglers) ? 60 * ms : usual);
    delayed.push_back({op, op.end + lag, launches.at(op.correlation)});
  }
  rng.shuffle(delayed);
  return delayed;
}

}  // namespace

std::vector<batch> deliver(const batch& records, std::uint64_t seed) {
  random_source rng{seed};
  std::vector<delayed_record> delayed = delay_records(records, rng);
  const nanoseconds pace = (records.now - origin) / (rng.one_in(3) ? 4 : 150) + 1;
  const int way_to_await = rng.below(3);

  std::vector<batch> batches{records};  // all that it keeps is the definitions
  batches[0].notes.clear();
  batches[0].operations.clear();
  batches[0].now = batches[0].delivered = origin;
  auto next_note = records.notes.begin();
  while (batches.back().now <= records.now || !delayed.empty()) {
    batch cut;
    cut.now = cut.delivered = batches.back().now + 1 + rng.below(2 * pace);
    for (; next_note != records.notes.end() && next_note->time < cut.now; ++next_note) {
      cut.notes.push_back(*next_note);
    }
    std::vector<delayed_record> later;
    for (const delayed_record& each : delayed) {
      if (each.due < cut.now) {
        cut.operations.push_back(each.record);
        continue;
      }
      later.push_back(each);
      if (each.launch.since >= cut.now) continue;
      if (way_to_await == 0) cut.delivered = std::min(cut.delivered, each.launch.since);
      if (way_to_await == 1) cut.holds.push_back(each.launch);
      if (way_to_await == 2) cut.holds.push_back({each.launch.since, any_thread});
    }
    delayed.swap(later);
    batches.push_back(std::move(cut));
  }
  return batches;
}

}  // namespace sim
