// The fake GPU, for ctypes. Its operations take exactly as long as they are told to.
#include <busytime/scope.hpp>

#include "../../engine/fake/state.hpp"

namespace {

fake::work lasting(int nanoseconds) { return {fake::nanoseconds{nanoseconds}}; }

}  // namespace

extern "C" {

void kernel(int nanoseconds) { fake::kernel(lasting(nanoseconds)); }

void kernel_in_scope(int nanoseconds) {
  BUSYTIME_SCOPE("extension");
  kernel(nanoseconds);
}

void push_scope() { busytime::push("pushed"); }

void pop_scope() { static_cast<void>(busytime::pop()); }

void other_kernel(int nanoseconds) {
  fake::kernel({fake::nanoseconds{nanoseconds}, fake::fate::delivered, nullptr, "other"});
}

void kernel_in_stream(CUstream stream) {
  fake::kernel({fake::nanoseconds{1000}, fake::fate::delivered, stream});
}

void named_kernel(const char* name) {
  fake::kernel({fake::nanoseconds{1000}, fake::fate::delivered, nullptr, name});
}

void whole_graph() { fake::whole_graph({}); }

void dropped_kernel() { fake::kernel({fake::nanoseconds{1000}, fake::fate::dropped}); }

void fill(int nanoseconds, int bytes) {
  fake::fill(lasting(nanoseconds), static_cast<std::uint64_t>(bytes));
}

void allocate(int bytes) { fake::allocate(1 << 20, static_cast<std::size_t>(bytes)); }

void* create_stream() { return fake::create_stream(); }

void hold_buffers(int hold) { fake::hold_buffers(hold != 0); }

void initialize() { fake::initialize(); }

void synchronize() { fake::call("cuCtxSynchronize"); }

void detach() { fake::detach("a fatal error"); }

int is_subscribed() { return fake::is_subscribed() ? 1 : 0; }

int has_buffers_per_thread() { return fake::state.buffers_per_thread ? 1 : 0; }
}
