// The NVTX ranges of XLA and of PyTorch's emit_nvtx, with the titles that those give them.
#include <nvtx3/nvToolsExt.h>
#include <memory>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

class xla_range {
 public:
  explicit xla_range(const std::string& title) {
    nvtxEventAttributes_t range{};
    range.size = sizeof range;
    range.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    range.message.registered = nvtxDomainRegisterStringA(domain_, title.c_str());
    nvtxDomainRangePushEx(domain_, &range);
  }
  xla_range(const xla_range&) = delete;
  xla_range& operator=(const xla_range&) = delete;
  ~xla_range() { nvtxDomainRangePop(domain_); }

 private:
  nvtxDomainHandle_t domain_ = nvtxDomainCreateA("TSL");
};

void run_thunk(const std::string& name, std::chrono::microseconds length) {
  const xla_range thunk{"Thunk:#name=" + name + ",hlo_op=fusion.1,unique_hlo_op_id=7#"};
  fake::kernel({length});
}

TEST_CASE("XLA's ranges are rows of the jitted function and of its named scopes") {
  if (ran_in_child(fake_gpu({"BUSYTIME_NVTX=import"}))) return;
  {
    const xla_range module{"XlaModule:#prefix=jit(step),hlo_module=jit_step,program_id=3#"};
    run_thunk("jvp(encoder)/dot_general", 1us);
    run_thunk("vmap(jvp(encoder))/jit(relu)", 2us);
    run_thunk("transpose(jvp(encoder/first))/mul;add", 4us);
    run_thunk("", 8us);
    const xla_range loop{"Thunk:#name=jvp()/while,hlo_op=while.2#"};
    run_thunk("jvp()/while/body/closed_call/cell", 16us);
    const xla_range graph{"command_buffer"};
    const xla_range nameless{"Thunk:#hlo_op=copy.4#"};
    fake::kernel({32us});
  }
  {
    const xla_range module{"XlaModule:#hlo_module=jit_step,program_id=4#"};
    run_thunk("jit(step)/encoder/dot_general", 64us);
  }
  {
    const xla_range module{"XlaModule:#prefix=jit(f)/encoder,hlo_module=jit_f,program_id=5#"};
    run_thunk("tanh", 128us);
  }
  fake::kernel({256us});

  const busytime::report report = busytime::collect();
  CHECK(report.warnings.empty());
  CHECK(row(report, "jit_step").calls == 2);
  CHECK(ns(row(report, "jit_step").self_busy) == 8000);
  CHECK(ns(row(report, "jit_step/encoder").busy) == 67000);
  CHECK(ns(row(report, "jit_step/encoder/dot_general").busy) == 65000);
  CHECK(ns(row(report, "jit_step/encoder/jit(relu)").busy) == 2000);
  CHECK(ns(row(report, "jit_step/backward/encoder/first/mul").busy) == 4000);
  CHECK(ns(row(report, "jit_step/while").self_busy) == 32000);
  CHECK(ns(row(report, "jit_step/while/body/cell").busy) == 16000);
  CHECK(ns(row(report, "jit_f/encoder/tanh").busy) == 128000);
  CHECK(ns(row(report, "(unscoped)").busy) == 256000);
}

TEST_CASE("all that XLA does to compile is one row") {
  if (ran_in_child(fake_gpu({"BUSYTIME_NVTX=import"}))) return;
  for (const std::string id : {"1", "2"}) {
    const xla_range compile{"XlaCompile:#module=jit_f,program_id=" + id + "#"};
    const xla_range pass{"XlaPass:#name=autotuner,module=jit_f,program_id=" + id + "#"};
    std::thread{[] {
      const xla_range trial{"XlaModule:#hlo_module=gemm_fusion_dot_general.4,program_id=9#"};
      run_thunk("dot_general", 1us);
    }}.join();
  }
  const xla_range later{"XlaModule:#hlo_module=main,program_id=10#"};
  const busytime::report report = busytime::collect();
  CHECK(paths(report) == words{"XlaCompile", "main"});
  CHECK(ns(row(report, "XlaCompile").busy) == 2000);
}

TEST_CASE("XLA's ranges that are too deep or malformed leave nothing open") {
  if (ran_in_child(fake_gpu({"BUSYTIME_NVTX=import"}))) return;
  {
    std::vector<std::unique_ptr<xla_range>> open;
    for (const char* title : {"XlaModule:#", "Thunk:#", "Thunk:#name=)(/jvp(//", "Thunk:#name="}) {
      open.push_back(std::make_unique<xla_range>(title));
    }
    for (int i = 0; i < 300; ++i) open.push_back(std::make_unique<xla_range>("Thunk:#name=a/b/c#"));
  }
  nvtxDomainRangePop(nvtxDomainCreateA("TSL"));
  fake::kernel({1us});
  CHECK(ns(row(busytime::collect(), "(unscoped)").busy) == 1000);
}

TEST_CASE("the ranges of emit_nvtx are one row per operator") {
  if (ran_in_child(fake_gpu({"BUSYTIME_NVTX=import"}))) return;
  for (const char* title :
       {"aten::mm, op_id = 1", "aten::mm, seq = 4, op_id = 2",
        "aten::mm, seq = 5, op_id = 3, sizes = [[2, 2]], input_op_ids = [(1,0)]",
        "chunk, seq = 7"}) {
    nvtxRangePushA(title);
    fake::kernel({1us});
    nvtxRangePop();
  }
  const busytime::report report = busytime::collect();
  CHECK(paths(report) == words{"aten::mm", "chunk, seq = 7"});
  CHECK(row(report, "aten::mm").calls == 3);
  CHECK(row(report, "aten::mm").domain == "PyTorch");
}

}  // namespace
}  // namespace rig
