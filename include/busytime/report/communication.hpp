// A device's collectives. docs/jobs.md defines the figures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "../measurement.hpp"

BUSYTIME_BEGIN

// A template for the reason given in report.hpp.
template <class Unused>
struct communication_types {
  /// The collectives of one name, communicator and scope whose sizes are within a power of two.
  struct collective_row {
    /// NCCL's, such as "AllReduce". Sends and receives are "SendRecv", and a mixture is "Group".
    std::string name;
    std::string communicator;  ///< NCCL's hash, equal on all its ranks; empty if unknown
    scope_path path;
    std::uint64_t calls = 0;
    std::optional<std::uint64_t> bytes;  ///< of all calls, as they were passed to NCCL
    duration sum{};                      ///< includes waiting for peers
    /// Up to 64 calls, the same ones on every rank: their numbers in the communicator, and times.
    std::vector<std::uint64_t> sample_numbers, sample_ns;
  };

  /// The running totals when one collective began. A collective ends together on its ranks, so
  /// their marks of one number can be compared with no common clock.
  struct progress_mark {
    std::uint64_t number = 0;  ///< of the collective in its communicator
    std::uint64_t calls = 0;   ///< of the communicator that were traced
    duration inside{};         ///< those calls, from start to end
    duration longest{};        ///< of them since the mark before
    duration window{};         ///< the device's, as are the rest
    duration work{};           ///< anything but a collective ran
    duration host{}, collection{}, other_process{}, other{};  ///< idle, outside collectives
  };

  struct communicator_row {
    std::string id;
    bool point_to_point = false;  ///< sends and receives are numbered apart from the rest
    std::uint64_t calls = 0;
    std::vector<progress_mark> marks;  ///< up to 32, evenly spaced
  };

  /// These cover the whole period, also a warm-up that the device's account leaves out.
  struct communication_figures {
    duration computing{};                     ///< a kernel ran that is no collective
    duration hidden{};                        ///< the part of that in which a collective ran too
    duration exposed{};                       ///< only collectives ran
    duration idle{};                          ///< as in the account
    std::vector<collective_row> collectives;  ///< longest first
    std::vector<communicator_row> communicators;
  };
};

using collective_row = communication_types<void>::collective_row;
using progress_mark = communication_types<void>::progress_mark;
using communicator_row = communication_types<void>::communicator_row;
using communication_figures = communication_types<void>::communication_figures;

BUSYTIME_END
