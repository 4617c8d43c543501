// The part of libtorch's interface for profilers that tells which autograd node is about to run.
//
// Python's hooks on the nodes would take the GIL and about 10 us each.
#pragma once

#include <busytime/detail/os/library.hpp>
#include <cstdint>
#include <cstring>
#include <memory>

namespace python {

class autograd_observer {
 public:
  /// at::RecordFunction, whose members move between releases.
  struct record;
  using callback = std::unique_ptr<char> (*)(const record&);

  /// `file` is a library that links libtorch.
  bool load(const char* file) {
    const auto torch = busytime::detail::library::already_loaded(file);
    return torch && torch.find(next_node_number, "_ZN2at15sequence_number4peekEv") &&
           torch.find(add_, "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE") &&
           torch.find(remove, "_ZN2at14removeCallbackEm");
  }

  /// Until `remove`, it is called for the backward passes that this thread starts, on any thread.
  [[nodiscard]] std::uint64_t add(callback before_node) const {
    constexpr int backward_function = 1;
    settings wanted{before_node, nullptr, 1.0, {}};
    wanted.switches[backward_function] = true;
    return add_(wanted);
  }

  /// Finds where a record holds its node's number, from that of a node with this `number`.
  void learn(const record& known, std::uint64_t number) {
    constexpr int most_words = 64;
    for (int index = 0; index < most_words && !has_learnt(); ++index) {
      if (word(known, index) == number) number_at_ = index;
    }
  }
  [[nodiscard]] bool has_learnt() const { return number_at_ >= 0; }

  [[nodiscard]] std::uint64_t number_of(const record& node) const { return word(node, number_at_); }

  /// That of a node which accumulates a leaf's gradient.
  static constexpr std::uint64_t no_number = ~std::uint64_t{0};

  /// Each thread numbers the nodes that it makes.
  std::uint64_t (*next_node_number)() = nullptr;
  void (*remove)(std::uint64_t handle) = nullptr;

 private:
  /// at::RecordFunctionCallback. It is passed on the stack, so room to spare does no harm.
  struct settings {
    callback start;
    void* end;
    double probability;
    bool switches[104];  ///< the kinds of record that it wants, then what it needs of them
  };

  static std::uint64_t word(const record& from, int index) {
    std::uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<const std::uint64_t*>(&from) + index, sizeof value);
    return value;
  }

  std::uint64_t (*add_)(settings) = nullptr;
  int number_at_ = -1;
};

}  // namespace python
