// The NVTX ranges that NCCL opens, with payloads in the layouts of its releases.
#include <nvtx3/nvToolsExt.h>
#include <busytime/detail/capture/scopes/nvtx_abi.hpp>
#include <vector>

#include "rig.hpp"

namespace rig {
namespace {

/// A call of NCCL's, whose payload is `words`.
void call_nccl(const char* name, const std::vector<std::uint64_t>& words, int kernels) {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
  const busytime::detail::nvtx::payload payload{1, words.size() * sizeof(std::uint64_t),
                                                reinterpret_cast<const char*>(words.data())};
  nvtxEventAttributes_t range{};
  range.size = sizeof range;
  range.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  range.message.registered = nvtxDomainRegisterStringA(domain, name);
  if (!words.empty()) {
    range.payloadType = static_cast<std::int32_t>(busytime::detail::nvtx::extended_payload);
    range.reserved0 = 1;
    range.payload.ullValue = reinterpret_cast<std::uintptr_t>(&payload);
  }
  nvtxDomainRangePushEx(domain, &range);
  fake::work kernel;
  kernel.name = "ncclDevKernel_Generic";
  for (int i = 0; i < kernels; ++i) fake::kernel(kernel);
  nvtxDomainRangePop(domain);
}

/// Each row since the last time, as "name communicator bytes number".
std::string collectives_so_far() {
  const busytime::report report = busytime::collect();
  busytime::reset();
  std::string text;
  for (const busytime::collective_row& each :
       report.devices.at(0).communication.value().collectives) {
    text += each.name + ' ' + each.communicator + ' ' + std::to_string(each.bytes.value_or(0));
    for (const std::uint64_t number : each.sample_numbers) text += " #" + std::to_string(number);
  }
  return text;
}

}  // namespace

TEST_CASE("NCCL's calls and groups give their kernels a name, a communicator and bytes") {
  if (ran_in_child(fake_gpu({"BUSYTIME_NVTX=import"}))) return;
  call_nccl("ncclAllReduce", {0xa, 400, 0}, 1);
  CHECK(collectives_so_far() == "AllReduce 0xa 400 #1");
  call_nccl("ncclAllGather", {0xa, 80}, 1);
  CHECK(collectives_so_far() == "AllGather 0xa 80 #2");
  call_nccl("ncclAllReduce", {400, 0}, 1);  // before NCCL 2.25
  CHECK(collectives_so_far() == "AllReduce  400");

  call_nccl("ncclGroupStart", {}, 0);
  call_nccl("ncclGroupStart", {}, 0);
  call_nccl("ncclSend", {0xa, 100, 1}, 0);
  call_nccl("ncclGroupEnd", {}, 0);
  fake::kernel({});
  call_nccl("ncclRecv", {0xa, 300, 1}, 0);
  call_nccl("ncclGroupEnd", {}, 1);
  CHECK(collectives_so_far() == "SendRecv 0xa 300 #1");

  call_nccl("ncclGroupStart", {}, 0);
  call_nccl("ncclBroadcast", {0xa, 10, 0}, 0);
  call_nccl("ncclReduce", {0xa, 20, 0}, 0);
  call_nccl("ncclGroupEnd", {}, 1);
  CHECK(collectives_so_far() == "Group 0xa 30 #3");

  call_nccl("ncclGroupStart", {}, 0);
  call_nccl("ncclAllReduce", {0xa, 10, 0}, 0);
  call_nccl("ncclAllReduce", {0x1b, 20, 0}, 0);
  call_nccl("ncclGroupEnd", {}, 2);
  CHECK(collectives_so_far() == "Group  0");
  call_nccl("ncclReduceScatter", {0xa, 8, 0}, 1);
  CHECK(collectives_so_far() == "ReduceScatter 0xa 8 #5");
}

}  // namespace rig
