#include "job.hpp"

#include <algorithm>
#include <busytime/detail/mpi/reduction.hpp>
#include <climits>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "input.hpp"

namespace reports {
namespace {

namespace detail = busytime::detail;

struct rank_file {
  std::string path, share;
  std::optional<int> rank;
  /// Of two processes of one rank, a worker goes before its helper, and a restart before both.
  std::pair<bool, std::int64_t> precedence;
  bool has_work = false;
};

rank_file file_of(const std::string& path, busytime::report own) {
  const bool communicates = std::any_of(
      own.devices.begin(), own.devices.end(),
      [](const busytime::device_row& device) { return device.communication.has_value(); });
  rank_file file{path, {}, own.rank, {communicates, own.started_unix_ms}};
  for (const busytime::device_row& device : own.devices) file.has_work |= device.operations > 0;
  if (file.rank && (*file.rank < 0 || *file.rank == INT_MAX)) file.rank.reset();
  file.share = detail::ranks::share_of(std::move(own));
  return file;
}

std::map<int, rank_file> by_rank(std::vector<rank_file> files, std::vector<std::string>& warnings) {
  // A launcher such as torchrun can leave a recording, but it is no rank.
  if (std::any_of(files.begin(), files.end(),
                  [](const rank_file& file) { return file.has_work; })) {
    const auto is_launcher = [](const rank_file& file) { return !file.rank && !file.has_work; };
    files.erase(std::remove_if(files.begin(), files.end(), is_launcher), files.end());
  }
  const bool has_no_ranks = std::all_of(files.begin(), files.end(), [&](const rank_file& file) {
    return file.rank == files[0].rank && file.rank.value_or(0) == 0;
  });
  if (has_no_ranks && files.size() > 1) {
    warnings.emplace_back(
        "the reports have no ranks, and are numbered in the order of their names");
  }
  std::map<int, rank_file> chosen;
  for (rank_file& file : files) {
    if (has_no_ranks) file.rank = static_cast<int>(chosen.size());
    if (!file.rank) {
      warnings.push_back(file.path + " is left out: it has no rank");
      continue;
    }
    rank_file& kept = chosen[*file.rank];
    if (!kept.rank || file.precedence > kept.precedence) std::swap(kept, file);
    if (file.rank)
      warnings.push_back(file.path + " is left out: " + kept.path + " has the same rank");
  }
  return chosen;
}

}  // namespace

busytime::mpi::job_report job_of(std::vector<std::string> paths, std::vector<std::string>& errors) {
  std::sort(paths.begin(), paths.end(), [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  std::vector<rank_file> files;
  std::vector<std::string> warnings;
  for (const std::string& path : paths) {
    input loaded = load(path);
    if (!loaded.outcome) errors.push_back(loaded.outcome.error);
    if (loaded.job) warnings.push_back(path + " is left out: it is the report of a whole job");
    if (loaded.has_result()) files.push_back(file_of(path, std::move(loaded.result)));
  }
  const std::map<int, rank_file> chosen = by_rank(std::move(files), warnings);
  detail::vector<int> ranks;
  for (const auto& [rank, file] : chosen) ranks.push_back(rank);
  busytime::mpi::job_report job = detail::ranks::reduce_shares(
      ranks, detail::ranks::most_scopes,
      [&](int rank) { return std::string_view{chosen.at(rank).share}; }, true);
  job.warnings.insert(job.warnings.end(), errors.begin(), errors.end());
  job.warnings.insert(job.warnings.end(), warnings.begin(), warnings.end());
  if (ranks.empty()) job.outcome.error = "none of the files is the report of a rank";
  return job;
}

}  // namespace reports
