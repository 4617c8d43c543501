// What only a file that is written again and again has. Other people's parsers check the format.
#include <algorithm>
#include <busytime/detail/formats/prometheus/text.hpp>
#include <map>
#include <random>
#include <string>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

namespace output = busytime::detail::output;

/// Some of `count` scopes, which have as many calls as their number.
busytime::report some_scopes(unsigned count, std::mt19937& random) {
  busytime::report made;
  for (unsigned i = 1; i <= count; ++i) {
    if (random() % 8 == 0) continue;
    busytime::scope_row& row = made.scopes.emplace_back();
    row.path = {std::string(i % 200, 'x') + std::to_string(i)};
    row.calls = i;
    row.busy_histogram = {{i}, busytime::duration{i}};
  }
  return made;
}

std::string without_its_time(std::string text) {
  const std::size_t line = text.find("\nbusytime_last_update");
  return text.erase(line, text.find('\n', line + 1) - line);
}

}  // namespace

TEST_CASE("a scope keeps its series in whatever order the rows come") {
  std::mt19937 random{1};
  output::metric_totals totals;
  std::map<std::string, std::uint64_t> calls;
  for (int interval = 0; interval < 30; ++interval) {
    busytime::report part = some_scopes(40, random);
    if (interval % 4 == 3) std::shuffle(part.scopes.begin(), part.scopes.end(), random);
    for (const busytime::scope_row& row : part.scopes) calls[row.path[0]] += row.calls;
    totals.add(part);
  }
  std::string text;
  output::write_metrics(text, totals, "", true);
  for (const auto& [name, count] : calls) {
    CHECK_THAT(text,
               Catch::Matchers::ContainsSubstring("busytime_scope_calls_total{scope=\"" + name +
                                                  "\"} " + std::to_string(count) + "\n"));
  }
}

TEST_CASE("metrics that are written in pieces are whole, over a shorter file and over a longer") {
  const support::scratch folder;
  const std::string path = folder / "run.prom";
  std::mt19937 random{2};
  std::string buffer;
  for (const unsigned count : {500U, 1000U, 3U}) {
    output::metric_totals totals;
    totals.add(some_scopes(count, random));
    std::string whole;
    output::write_metrics(whole, totals, "run", true);
    CHECK((whole.size() > 1000000) == (count > 3));
    busytime::detail::new_file file{path, busytime::detail::lifetime::interim};
    output::write_metrics(buffer, totals, "run", true, &file);
    REQUIRE(file.finish() == 0);
    CHECK((without_its_time(support::read_file(path)) == without_its_time(whole)));
  }
}
