#include "status/board.h"

#include <algorithm>

namespace widen::status {
namespace {

constexpr std::chrono::seconds kSampleGap(1);
constexpr size_t kSamplesKept = 300;
/// Reports may take one part in this many of the engine's time.
constexpr int kReportShare = 100;

std::vector<Snapshot::Node> graph_of(const plan::Plan& plan) {
  std::vector<Snapshot::Node> nodes;
  for (plan::NodeId id = 0; id < plan.nodes.size(); ++id) {
    const plan::Node& node = plan.nodes[id];
    const char* kind = node.inputs.empty()                                  ? "source"
                       : std::holds_alternative<plan::Join>(node.operation) ? "join"
                                                                            : "step";
    if (std::optional<plan::Step> step = plan::step_of(plan, id))
      nodes.push_back({id, kind, std::move(*step)});
  }
  for (size_t i = 0; i < plan.targets.size(); ++i)
    nodes.push_back({plan.nodes.size() + i, "target", plan::step_of(plan, plan.targets[i])});
  return nodes;
}

std::optional<uint64_t> size_of(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::recursive_directory_iterator file(folder, error);
  if (error) return std::nullopt;
  uint64_t bytes = 0;
  for (; file != std::filesystem::end(file); file.increment(error)) {
    const uint64_t size = file->file_size(error);
    if (!error) bytes += size;
  }
  return bytes;
}

}  // namespace

uint64_t Board::Total::with(uint64_t count) {
  total_ += count - std::min(count, last_);
  last_ = count;
  return total_;
}

Board::Board(std::string pipeline, std::string version, std::filesystem::path state_folder)
    : state_folder_(std::move(state_folder)),
      snapshot_{std::move(pipeline), std::move(version), std::chrono::system_clock::now()} {}

void Board::post(const plan::Plan& plan, const Status& status, const std::function<Report()>& report) {
  std::optional<Report> fresh;
  if (const Clock::time_point start = Clock::now(); start >= next_report_ || status.plans != plans_) {
    fresh = report();
    next_report_ = start + kReportShare * (Clock::now() - start);
  }
  const std::scoped_lock lock(mutex_);
  posted_ = Clock::now();
  if (std::exchange(plans_, status.plans) != status.plans || snapshot_.nodes.empty()) {
    for (auto& entry : totals_) entry.second.start_again();
    snapshot_.nodes = graph_of(plan);
  }
  snapshot_.is_caught_up |= status.is_caught_up;
  snapshot_.partitions = status.partitions;
  if (status.last_verify) snapshot_.last_verify = status.last_verify;
  if (!status.bad_records.empty()) snapshot_.bad_records = status.bad_records;
  add_tables(plan, status);
  add_commits(status);
  if (fresh) add_report(std::move(*fresh));
  add_tasks(status);
  add_sample(status);
}

Snapshot Board::read() const {
  std::unique_lock lock(mutex_);
  Snapshot now = snapshot_;
  now.silent_seconds = in_seconds(Clock::now() - posted_);
  lock.unlock();

  // The engine posts a few times a second. If it does not, it reads nothing either.
  const double overdue = std::max(0.0, now.silent_seconds - 1);
  for (auto& entry : now.sources) entry.second.lag_seconds += overdue;
  now.state_bytes = size_of(state_folder_);
  now.outages = current_outages();
  now.problems = log::recent_problems();
  return now;
}

uint64_t Board::total(const std::string& what, const std::string& name, uint64_t count) {
  return totals_[{what, name}].with(count);
}

// A table that is read by key is a source once for each of its joins.
void Board::add_tables(const plan::Plan& plan, const Status& status) {
  snapshot_.sources.clear();
  for (size_t i = 0; i < status.sources.size(); ++i) {
    const Status::Source& part = status.sources[i];
    Status::Source& source = snapshot_.sources[plan.sources[i].table.name];
    source = {source.changes_read + part.changes_read, source.bad_records + part.bad_records,
              std::max(source.lag_seconds, part.lag_seconds), part.progress};
  }
  for (auto& [name, source] : snapshot_.sources) {
    source.changes_read = total("read", name, source.changes_read);
    source.bad_records = total("bad", name, source.bad_records);
  }

  snapshot_.targets.clear();
  for (size_t i = 0; i < status.targets.size(); ++i) {
    const Status::Target& part = status.targets[i];
    const TargetTable& table = plan.targets[i].table;
    Status::Target& target = snapshot_.targets[{table.name, table.shadow != 0}];
    target = {target.rows_written + part.rows_written, target.unconfirmed_bytes + part.unconfirmed_bytes,
              std::max(target.waiting_seconds, part.waiting_seconds)};
  }
  for (auto& [key, target] : snapshot_.targets)
    target.rows_written = total(key.second ? "rebuilt" : "written", key.first, target.rows_written);
}

void Board::add_commits(const Status& status) {
  constexpr double kTicksPerSecond = 10'000;
  decltype(snapshot_.commits) counts{};
  uint64_t all_ticks = 0;
  for (const auto& [ticks, count] : status.commit_times) {
    const auto* bucket =
        std::ranges::upper_bound(kCommitBuckets, static_cast<double>(ticks) / kTicksPerSecond);
    counts[bucket - kCommitBuckets.begin()] += count;
    all_ticks += ticks * count;
  }
  uint64_t so_far = 0;
  for (size_t i = 0; i < counts.size(); ++i)
    snapshot_.commits[i] = so_far += total("commits", std::to_string(i), counts[i]);
  snapshot_.commit_seconds = static_cast<double>(total("commit time", "", all_ticks)) / kTicksPerSecond;
}

void Board::add_report(Report report) {
  for (auto& [table, keys] : report.lookups)
    keys = {total("missed", table, keys.missed), total("refreshed", table, keys.refreshed)};
  snapshot_.report = std::move(report);
}

void Board::add_tasks(const Status& status) {
  snapshot_.tasks = status.tasks;
  if (!snapshot_.is_caught_up && status.progress.done < status.progress.total)
    snapshot_.tasks.push_back({"first load", status.progress});
  uint64_t queued = 0;
  for (const auto& entry : snapshot_.report.joins) queued += entry.second.queued;
  if (queued == 0) repaired_before_ = snapshot_.report.repaired_rows;
  const uint64_t done = snapshot_.report.repaired_rows - repaired_before_;
  if (queued > 0) snapshot_.tasks.push_back({"repair", {done, done + queued}});
}

void Board::add_sample(const Status& status) {
  if (posted_ < sampled_ + kSampleGap) return;
  const double seconds = in_seconds(posted_ - std::exchange(sampled_, posted_));
  const auto rate = [&](uint64_t count, uint64_t& sampled) {
    return static_cast<double>(count - std::min(count, std::exchange(sampled, count))) / seconds;
  };
  snapshot_.history.push_back({std::chrono::system_clock::now(), rate(status.changes_read, sampled_changes_),
                               rate(status.rows_written, sampled_rows_), snapshot_.lag_seconds()});
  if (snapshot_.history.size() > kSamplesKept) snapshot_.history.pop_front();
}

}  // namespace widen::status
