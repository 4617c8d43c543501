// The table of metric names, against a real CUPTI's host API, which needs no GPU. BUSYTIME_CUPTI
// names another CUPTI than the toolkit's.
#include <cupti_version.h>
#include <busytime/detail/capture/samplers/counters/pm_configuration.hpp>
#include <cstdlib>

#include "support/catch.hpp"

namespace {

using namespace busytime::detail;

struct supported_chips {
  pm::header head{sizeof(supported_chips)};
  std::size_t count = 0;
  const char* const* names = nullptr;
};

struct config_passes {
  pm::header head{sizeof(config_passes)};
  std::size_t bytes = 0;
  std::uint8_t* config = nullptr;
  std::size_t passes = 0;
};

TEST_CASE("each chip from Ampere to Blackwell has its metrics, and collects them in one pass") {
  const char* chosen = std::getenv("BUSYTIME_CUPTI");
  const library file = library::open(chosen != nullptr ? chosen : REAL_CUPTI);
  REQUIRE(file);
  pm_api api{};
  if (!api.bind(file)) support::skip("this CUPTI has no PM sampling");
  if (CUPTI_API_VERSION >= 130200 && !library::open("libcuda.so.1")) {
    support::skip("from 13.2, CUPTI does not work without a driver");
  }
  int (*get_chips)(supported_chips*) = nullptr;
  int (*get_passes)(config_passes*) = nullptr;
  REQUIRE(file.find(get_chips, "cuptiProfilerHostGetSupportedChips"));
  REQUIRE(file.find(get_passes, "cuptiProfilerHostGetNumOfPasses"));
  int (*get_version)(std::uint32_t*) = nullptr;
  std::uint32_t version = 0;
  REQUIRE((file.find(get_version, "cuptiGetVersion") && get_version(&version) == 0));
  supported_chips chips;
  REQUIRE(get_chips(&chips) == 0);
  int checked = 0;
  for (const std::string& chip : std::vector<std::string>{chips.names, chips.names + chips.count}) {
    CAPTURE(chip);
    const pm::chip_family* family = pm::family_of(chip);
    const std::string architecture = chip.substr(0, 2);
    CHECK((family != nullptr) == (architecture == "GA" || architecture == "AD" ||
                                  architecture == "GH" || architecture == "GB"));
    if (family == nullptr) continue;
    pm_configuration configuration;
    pm_failure failure;
    const bool created =
        configuration.create(api, chip.c_str(), pm::metrics_of(*family, version), failure);
    CAPTURE(failure.call, failure.error);
    CHECK(created);
    config_passes asked;
    asked.bytes = configuration.image.size();
    asked.config = configuration.image.data();
    CHECK((created && get_passes(&asked) == 0));
    CHECK(asked.passes == 1);
    ++checked;
  }
  CHECK(checked >= 12);
}

}  // namespace
