// The fields of a device's collectives.
#pragma once

#include "field.hpp"

// clang-format off
BUSYTIME_BEGIN_FIELDS

BUSYTIME_FIELDS(collective_row,
  BUSYTIME_FIELD(name, "name"),
  BUSYTIME_FIELD(communicator, "communicator").or_null(),
  BUSYTIME_FIELD(path, "path"),
  BUSYTIME_FIELD(calls, "calls"),
  BUSYTIME_FIELD(bytes, "bytes"),
  BUSYTIME_FIELD(sum, "sum_ns"),
  BUSYTIME_FIELD(sample_numbers, "sample_numbers"),
  BUSYTIME_FIELD(sample_ns, "sample_ns"));

BUSYTIME_FIELDS(progress_mark,
  BUSYTIME_FIELD(number, "number"), BUSYTIME_FIELD(calls, "calls"),
  BUSYTIME_FIELD(inside, "inside_ns"), BUSYTIME_FIELD(longest, "longest_ns"),
  BUSYTIME_FIELD(window, "window_ns"), BUSYTIME_FIELD(work, "work_ns"),
  BUSYTIME_FIELD(host, "host_ns"), BUSYTIME_FIELD(collection, "collection_ns"),
  BUSYTIME_FIELD(other_process, "other_process_ns"), BUSYTIME_FIELD(other, "other_ns"));

BUSYTIME_FIELDS(communicator_row,
  BUSYTIME_FIELD(id, "id"), BUSYTIME_FIELD(point_to_point, "point_to_point"),
  BUSYTIME_FIELD(calls, "calls"), BUSYTIME_FIELD(marks, "marks"));

BUSYTIME_FIELDS(communication_figures,
  BUSYTIME_FIELD(computing, "computing_ns"),
  BUSYTIME_FIELD(hidden, "hidden_ns")
    .metric("hidden_communication_seconds", "Time in which collectives ran beside other kernels."),
  BUSYTIME_FIELD(exposed, "exposed_ns")
    .metric("exposed_communication_seconds", "Time in which only collectives ran or waited."),
  BUSYTIME_FIELD(idle, "idle_ns"),
  BUSYTIME_FIELD(collectives, "collectives"),
  BUSYTIME_FIELD(communicators, "communicators"));

BUSYTIME_END_FIELDS
// clang-format on
