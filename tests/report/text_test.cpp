#include <busytime/detail/formats/values/kernel_name.hpp>
#include <busytime/detail/formats/values/units.hpp>
#include <busytime/report/write.hpp>
#include <clocale>
#include <cwchar>
#include <limits>
#include <string>
#include <vector>

#include "samples.hpp"
#include "support/catch.hpp"
#include "text_checks.hpp"

using busytime::causes;
using busytime::to_text;
using Catch::Matchers::ContainsSubstring;
using samples::ms;
namespace output = busytime::detail::output;

namespace {

/// The C library's count; negative for invalid UTF-8 or a control character.
int terminal_width(const std::string& line) {
  const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  REQUIRE(utf8 != nullptr);
  const locale_t before = uselocale(utf8);
  std::wstring wide(line.size() + 1, L'\0');
  const std::size_t size = std::mbstowcs(wide.data(), line.c_str(), wide.size());
  const int width = size == static_cast<std::size_t>(-1) ? -1 : wcswidth(wide.data(), size);
  uselocale(before);
  freelocale(utf8);
  return width;
}

void check_fits_a_terminal(const busytime::report& report) {
  for (const std::string& line : lines_of(to_text(report) + to_text(report, in_full()))) {
    CAPTURE(line);
    const int width = terminal_width(line);
    CHECK((width >= 0 && width <= 100));
  }
}

std::string repeated(const std::string& part, std::size_t times) {
  std::string out;
  while (times-- > 0) out += part;
  return out;
}

}  // namespace

TEST_CASE("a small program's report is short") {
  CHECK(to_text(samples::small()) ==
        R"(busytime: source CUPTI; wall 1.50 ms; nothing dropped, untimed, pending or late
GPU 0: Example GPU, busy 652 us in 10 operations

scope  calls  ops    busy   median  gaps  delay/call     host  host/call
saxpy     10   10  652 us  65.2 us     0     4.00 us  40.0 us    4.00 us

kernel   share   total  calls  average   median      min      max   stddev
saxpy   100.0%  652 us     10  65.2 us  65.2 us  58.7 us  78.2 us  3.26 us
    grid 1056, block 256, 32 registers, 1.00 waves, occupancy limit 100% (warps)
)");
}

TEST_CASE("times have three digits and the unit that suits them") {
  const auto [time, text] = GENERATE(table<double, std::string>({{0, "0"},
                                                                 {0.000001, "1 ns"},
                                                                 {0.000999, "999 ns"},
                                                                 {0.001, "1.00 us"},
                                                                 {0.009996, "10.0 us"},
                                                                 {0.09996, "100 us"},
                                                                 {0.9996, "1.00 ms"},
                                                                 {1292, "1.29 s"},
                                                                 {-0.05, "-50.0 us"},
                                                                 {604800000, "604800 s"}}));
  CHECK(output::time_text(ms(time)) == text);
}

TEST_CASE("the text shows streams, waits, summaries, warnings and findings") {
  const std::string text = single_spaced(samples::full(), in_full());
  for (const char* part :
       {"rank 3", "warning: pop() was called with no scope open",
        "| stream 14 (copy) 100 40.0 ms | stream 13 600 4.40 ms upload 100",
        "(unscoped) - 100 125 ms", "gaps contention 120 ms, host 30.0 ms, other 2.50 ms",
        "behind hog in (unscoped) on stream 21 (background): 1.20 ms per call, contention",
        "host in cudaFree 24.0 ms", "beside hog in (unscoped): 1.10 ms",
        "cub::DeviceRadixSortOnesweepKernel 3.4% 4.40 ms 600 7.33 us",
        "34.0 KiB shared, 0.13 waves, occupancy limit 38% (registers, shared memory)",
        "HtoD pageable 100.0%", "400 MiB (4.00 MiB per call) at 10.5 GB/s; device 40.0 ms, host 52",
        "stddev cudaMemcpyAsync 68.4%", "start-up, set apart: context creation 180 ms",
        "HtoD coherence 8 1.00 MiB 200 us", "unified an estimate: 1.00 MiB migrated",
        "step/upload copies HtoD pageable 400 MiB",
        "2. blocked in step/sort (solver.cu:57): 120 ms of its latency at stake"}) {
    CHECK_THAT(text, ContainsSubstring(part));
  }
}

TEST_CASE("unused devices, and what (unscoped) lacks by nature, get no line") {
  busytime::report report = samples::full();
  report.devices.push_back({1, "Spare GPU", 132, 0, ms(0)});
  CHECK_THAT(single_spaced(report),
             !ContainsSubstring("Spare GPU") && !ContainsSubstring("no calls"));
}

TEST_CASE("the header labels recordings, samples and losses") {
  busytime::report report = samples::small();
  report.recording = true;
  report.sample = 10;
  report.complete = false;
  report.lost = {1, 2, 3, 4, 0, 0};
  report.reason = "a buffer was full";
  const std::string text = single_spaced(report);
  CHECK_THAT(text, ContainsSubstring("a recording"));
  CHECK_THAT(text, ContainsSubstring("sampled: one window in 10"));
  CHECK_THAT(text, ContainsSubstring("INCOMPLETE: 1 dropped, 2 untimed, 3 pending, 4 late"));
  CHECK_THAT(text, ContainsSubstring("reason: a buffer was full"));
  CHECK_THAT(text, !ContainsSubstring("nothing dropped"));
}

TEST_CASE("what could not be measured is n/a, with the reason") {
  CHECK_THAT(single_spaced(samples::events_only()),
             ContainsSubstring("busy is n/a: CUPTI is held by another tool scope calls busy "
                               "elapsed host host/call solve 2 n/a 12.5 ms 250 us 125 us"));

  busytime::report report = samples::small();
  report.scopes[0].busy.reset();
  report.scopes[0].reason = "its records were untimed";
  report.kernels[0].launches[0].occupancy.reset();
  report.kernels[0].launches[0].limiter = "no cuda_occupancy.h";
  report.unified_memory_reason = "this GPU has no page faults";
  const std::string text = single_spaced(report);
  CHECK_THAT(text, ContainsSubstring("saxpy 10 10 n/a"));
  CHECK_THAT(text, ContainsSubstring("* saxpy: its records were untimed"));
  CHECK_THAT(text, ContainsSubstring("occupancy limit n/a (no cuda_occupancy.h)"));
  CHECK_THAT(text, ContainsSubstring("unified memory: unavailable: this GPU has no page faults"));
}

TEST_CASE("sum appears where operations overlap, and loading where it took long") {
  busytime::scope_row row = samples::row({"four"}, 1, 4, 10);
  row.sum = ms(40);
  row.host = ms(301);
  row.loading = ms(300);
  const std::string text = single_spaced(samples::program({row}, 320));
  CHECK_THAT(text, ContainsSubstring("busy sum gaps delay host four 1 4 10.0 ms 40.0 ms"));
  CHECK_THAT(text, ContainsSubstring("loading modules took 300 ms of host time"));
}

TEST_CASE("a scope that only wraps another does not repeat its waits") {
  busytime::scope_row inner = samples::row({"outer", "inner"}, 1, 2, 1);
  samples::add_gaps(inner, &causes::host, 5);
  busytime::scope_row outer = inner;
  outer.path = {"outer"};
  CHECK_THAT(to_text(samples::program({outer, inner}, 10)),
             Catch::Matchers::EndsWith("\nwhy scopes waited\n  outer/inner\n"
                                       "    gaps     host 5.00 ms\n"));
}

TEST_CASE("a long list of kernels ends in a row for the rest, and equal names are told apart") {
  busytime::report report = samples::small();
  report.kernels.assign(25, samples::kernel("twin(int)", 2, 1));
  for (busytime::kernel_row& kernel : report.kernels) kernel.share = 0.04;
  CHECK_THAT(single_spaced(report), ContainsSubstring("twin #12 4.0%"));
  CHECK_THAT(single_spaced(report), ContainsSubstring("(2 more) 8.0% 2.00 ms 4"));
}

TEST_CASE("a launch in a green context shows its SM count") {
  const std::string text = single_spaced(samples::special_launches());
  CHECK_THAT(text, ContainsSubstring("32 registers, green context of 16 SMs, 1.00 waves"));
  CHECK(text.find("green context") == text.rfind("green context"));
}

TEST_CASE("a kernel that tracing slowed is marked, with one explanation under the table") {
  const std::string explanation = "* Tracing adds work to every block";
  busytime::report report = samples::special_launches();
  CHECK_THAT(single_spaced(report), ContainsSubstring("quick * 100.0%") &&
                                        ContainsSubstring("confined 100.0%") &&
                                        ContainsSubstring("(warps) " + explanation));
  check_fits_a_terminal(report);

  SECTION("also if several are") {
    report.kernels.push_back(report.kernels[0]);
    const std::string text = single_spaced(report);
    CHECK_THAT(text, ContainsSubstring("quick #2 * 100.0%"));
    CHECK(text.find(explanation) == text.rfind(explanation));
  }
  SECTION("also if it is among those that are only added up") {
    report.kernels.insert(report.kernels.begin(), 12, samples::kernel("plain()", 1, 1));
    CHECK_THAT(single_spaced(report),
               ContainsSubstring("(2 more) *") && ContainsSubstring(explanation));
  }
}

TEST_CASE("long, deep, wide and hostile names stay within 100 columns") {
  check_fits_a_terminal(samples::full());
  check_fits_a_terminal(samples::hostile());

  const std::string name = repeated(GENERATE("x", "排", "🚀", "a排", "e\xcc\x81", "\x1b", "a "),
                                    GENERATE(1U, 17U, 49U, 1000U));
  busytime::report report = samples::full();
  busytime::scope_row row = report.scopes[0];
  row.path.clear();
  row.reason = row.kernels[0].name = row.blockers[0].kernel = report.kernels[0].name = name;
  row.streams[0].name = report.findings[0].evidence = report.devices[0].name = name;
  for (int depth = 0; depth < 12; ++depth) {
    row.path.push_back(name);
    report.scopes.push_back(row);
  }
  check_fits_a_terminal(report);
}

TEST_CASE("absurd figures stay within 100 columns") {
  busytime::report report = samples::full();
  busytime::scope_row& row = report.scopes[0];
  row.calls = row.operations = std::numeric_limits<std::uint64_t>::max();
  row.busy = row.gaps = row.delay = row.shared = ms(1e300);
  row.elapsed = ms(std::numeric_limits<double>::quiet_NaN());
  check_fits_a_terminal(report);
}

TEST_CASE("figures line up behind wide characters") {
  const std::vector<std::string> lines = lines_of(to_text(samples::program(
      {samples::row({"排序"}, 1, 1, 1), samples::row({"tri\xcc\x81"}, 1, 1, 1)}, 3)));
  REQUIRE(lines.size() == 6);
  CHECK(terminal_width(lines[4]) == terminal_width(lines[3]));
  CHECK(terminal_width(lines[5]) == terminal_width(lines[3]));
}

TEST_CASE("controls and invalid bytes are spelt out, and other scripts are kept") {
  const std::string text = to_text(samples::hostile());
  for (const char* part :
       {R"(two\nlines\x0d\tand)", R"(\x1b[2J\x1b]0;title\x07\u009b\x7f)", R"(a\u202eb\u2066\u2028)",
        R"(bad \xff\xc0\xaf \xed\xa0\x80)", R"(nul\x00%s%n)", "排序 Сортировка فرز 🚀"}) {
    CHECK_THAT(text, ContainsSubstring(part));
  }
}

TEST_CASE("kernel names are cut down to what tells them apart") {
  const auto [name, expected] = GENERATE(table<std::string, std::string>({
      {"fill(float*, int)", "fill"},
      {"void scale<float, 4>(float*)", "scale<float, 4>"},
      {"(anonymous namespace)::spin(unsigned long)", "spin"},
      {"app::(anonymous namespace)::spin(void (*)(int))", "app::spin"},
      {"[copy HtoD]", "[copy HtoD]"},
      {"(overflow)", "(overflow)"},
      {"ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_nn"},
      {"odd>)", "odd>)"},
      {"", ""},
      {"void cub::CUB_200700_900_NS::DeviceRadixSortHistogramKernel<cub::CUB_200700_900_NS::"
       "DeviceRadixSortPolicy<unsigned int, cub::CUB_200700_900_NS::NullType, unsigned int>::"
       "Policy900, false, unsigned int, cub::CUB_200700_900_NS::detail::identity_decomposer_t>("
       "unsigned int*, int)",
       "cub::DeviceRadixSortHistogramKernel"},
      {"void cub::detail::for_each::static_kernel<cub::detail::for_each::policy_hub_t::"
       "policy_500_t, unsigned long, thrust::cuda_cub::__uninitialized_fill::functor<thrust::"
       "device_ptr<int>, int> >(unsigned long)",
       "cub::static_kernel<uninitialized_fill>"},
      {"void cub::detail::for_each::static_kernel<long, cub::detail::for_each::op_wrapper_t<long, "
       "main::{lambda(float&)#1}> >(long)",
       "cub::static_kernel<main>"},
      {"void thrust::cuda_cub::core::_kernel_agent<thrust::cuda_cub::__parallel_for::"
       "ParallelForAgent<thrust::cuda_cub::__transform::unary_transform_f<thrust::detail::"
       "normal_iterator<thrust::device_ptr<float> >, thrust::cuda_cub::__transform::"
       "no_stencil_tag, square>, long> >(long)",
       "thrust::_kernel_agent<unary_transform_f, square>"},
      {"void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
       "std::array<char*, 3ul> >(int, at::native::CUDAFunctor_add<float>, std::array<char*, 3ul>)",
       "at::vectorized_elementwise_kernel<CUDAFunctor_add>"},
      {"void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl_nocast<at::native::"
       "direct_copy_kernel_cuda(at::TensorIteratorBase&)::{lambda()#3}::operator()() const::{"
       "lambda(float)#1}>(at::TensorIteratorBase&)::{lambda(int)#1}>(int)",
       "at::elementwise_kernel<direct_copy_kernel_cuda>"},
      {"void cutlass::Kernel2<cutlass_80_simt_sgemm_128x128_8x4_nn_align1>(cutlass_80_simt_sgemm_"
       "128x128_8x4_nn_align1::Params)",
       "cutlass::Kernel2<cutlass_80_simt_sgemm_128x128_8x4_nn_align1>"},
      {"std::enable_if<!(false), void>::type internal::gemvx::kernel<int, float>(int)",
       "internal::kernel<int, float>"},
  }));
  CHECK(output::short_kernel_name(name) == expected);
}
