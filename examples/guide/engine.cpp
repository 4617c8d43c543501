// The one file that compiles busytime's engine. It never changes, so it is compiled only once.
#include <busytime/busytime.hpp>
