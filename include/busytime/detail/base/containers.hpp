// Containers that stop allocating once they have grown. The standard maps and deques allocate per
// item or per few items, which would cost more than the rest of the analysis.
#pragma once

#include "containers/heap.hpp"
#include "containers/index_map.hpp"
#include "containers/keys.hpp"
#include "containers/owned.hpp"
#include "containers/pool.hpp"
#include "containers/ring.hpp"
#include "containers/sorted_map.hpp"
#include "containers/text_index.hpp"
#include "containers/vector.hpp"
