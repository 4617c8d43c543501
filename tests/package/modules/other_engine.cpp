// Stands in for the engine of the release that NOTE_TYPE names. Its table would have another
// layout, so nothing may ask for it.
#include <busytime/detail/abi/find_engine.hpp>

extern "C" [[gnu::used, gnu::visibility("hidden")]] void other_engine() { std::abort(); }

__asm__(BUSYTIME_NOTE(NOTE_TYPE, other_engine));
