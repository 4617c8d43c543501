// XLA builds its graphs node by node, and traces each product into a child graph.
#include <busytime/detail/base/framework_domains.hpp>

#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

TEST_CASE("a product in a child graph has XLA's scopes once, whenever its graph was created") {
  constexpr std::uint32_t source = 1, child = 2, executable = 3;
  const bool is_created_earlier = GENERATE(false, true);
  record_writer program;
  const auto open_range = [&](const char* name) {
    const std::size_t known = program.out.sites.size();
    program.open(name);
    if (program.out.sites.size() > known) program.out.sites.back().domain = xla_domain;
  };
  if (is_created_earlier) program.note(graph_created_note{source});
  program.open("warm-up");
  open_range("jit_f");
  if (!is_created_earlier) program.note(graph_created_note{source});
  open_range("encoder");
  program.note(graph_created_note{child});
  program.note(node_created_note{pair_key(child, 0)});
  program.close();
  program.note(graph_created_note{executable});
  program.note(node_cloned_note{pair_key(executable, 0), pair_key(child, 0)});
  program.close();
  program.close();

  for (int i = 1; i <= 3; ++i) {
    program.now = i * ms;
    program.open("step");
    open_range("jit_f");
    open_range("encoder");  // to update the node's parameters
    program.close();
    const std::uint32_t launch =
        program.submit({}, enter_note::submits | enter_note::kernels, launch_time, executable);
    program.ran(launch, {}, program.kernel("product"), i * ms + 10 * us, i * ms + 110 * us,
                pair_key(executable, 0));
    program.close();
    program.close();
  }
  const busytime::report got = analyze(program);
  CHECK(row(got, "step/jit_f").calls == 3);
  CHECK(row(got, "step/jit_f/encoder").replayed_calls == 3);
  CHECK(row(got, "step/jit_f/encoder").calls == 3);
  CHECK(ns(row(got, "step/jit_f/encoder").busy) == 300 * us);
}

}  // namespace
}  // namespace sim
