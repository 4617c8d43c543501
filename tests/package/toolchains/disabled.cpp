// With BUSYTIME_DISABLE, this must give the same machine code with and without INSTRUMENTED.
#ifdef INSTRUMENTED
#include <busytime/busytime.hpp>
#define TIMING(...) __VA_ARGS__
#else
#define TIMING(...)
#endif

struct CUstream_st;
// Otherwise g++ leaves an empty landing pad where a destructor was.
void work(CUstream_st* stream) noexcept;
const char* costly_name();

void step(CUstream_st* stream) {
  TIMING(BUSYTIME_FUNCTION());
  TIMING(BUSYTIME_SCOPE(costly_name(), stream));
  TIMING(busytime::name_stream(stream, "main"));
  TIMING(const busytime::adopt adopted{busytime::current()});
  TIMING(busytime::scope call{"call", stream});
  work(stream);
  TIMING(call.add_work({1, 2.5}), busytime::add_work({0, 1U}));
  TIMING(const busytime::ticket ticket = call.stop());
  TIMING(busytime::push("pushed", stream));
  work(stream);
  TIMING(busytime::pop());
  TIMING(busytime::pause(), busytime::resume(), busytime::reset());
}
