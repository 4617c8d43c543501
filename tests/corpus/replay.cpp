// corpus_replay RECORDING...    Writes the report of each beside it, as JSON and as text.
#include <busytime/busytime.hpp>
#include <busytime/replay.hpp>
#include <cstdio>
#include <string>

int main(int count, char** arguments) {
  for (int i = 1; i < count; ++i) {
    const std::string path = arguments[i];
    const busytime::replayed run = busytime::replay(path);
    busytime::status outcome = run.outcome;
    for (const char* ending : {".json", ".txt"}) {
      if (outcome) outcome = busytime::write(run.result, path.substr(0, path.rfind('.')) + ending);
    }
    if (outcome) continue;
    std::fprintf(stderr, "%s\n", outcome.error.c_str());
    return 1;
  }
}
