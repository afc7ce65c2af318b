#include "cluster/member.h"

#include <fmt/format.h>

#include "cluster/membership.h"
#include "cluster/partition_run.h"
#include "data/log.h"
#include "runtime/retry.h"

namespace widen::cluster {
namespace {

constexpr std::chrono::milliseconds kPollGap(100);

void add(Progress& sum, const Progress& part) { sum = {sum.done + part.done, sum.total + part.total}; }

void add(Status& sum, const Status& part) {
  for (size_t i = 0; i < part.sources.size(); ++i) {
    sum.sources[i].changes_read += part.sources[i].changes_read;
    sum.sources[i].bad_records += part.sources[i].bad_records;
    sum.sources[i].lag_seconds = std::max(sum.sources[i].lag_seconds, part.sources[i].lag_seconds);
    add(sum.sources[i].progress, part.sources[i].progress);
  }
  for (size_t i = 0; i < part.targets.size(); ++i) {
    sum.targets[i].rows_written += part.targets[i].rows_written;
    sum.targets[i].unconfirmed_bytes += part.targets[i].unconfirmed_bytes;
    sum.targets[i].waiting_seconds =
        std::max(sum.targets[i].waiting_seconds, part.targets[i].waiting_seconds);
  }
  sum.bad_records.insert(sum.bad_records.end(), part.bad_records.begin(), part.bad_records.end());
  sum.changes_read += part.changes_read;
  sum.rows_written += part.rows_written;
  add(sum.progress, part.progress);
  sum.is_caught_up = sum.is_caught_up && part.is_caught_up;
  for (const auto& [time, count] : part.commit_times) sum.commit_times[time] += count;
}

void add(Report& sum, const Report& part) {
  sum.withheld_rows += part.withheld_rows;
  if (sum.withheld_examples.empty()) sum.withheld_examples = part.withheld_examples;
  sum.repaired_rows += part.repaired_rows;
  for (const auto& [table, keys] : part.lookups)
    sum.lookups[table] = {sum.lookups[table].missed + keys.missed,
                          sum.lookups[table].refreshed + keys.refreshed};
  for (const auto& [node, matches] : part.joins) {
    Report::Matches& all = sum.joins[node];
    all = {all.facts + matches.facts, all.unmatched + matches.unmatched, all.queued + matches.queued};
  }
  for (const auto& [phrase, count] : part.counts) sum.counts[phrase] += count;
}

class Member {
 public:
  Member(const upkeep::Assignment& assignment, const plan::Plan& plan, const Topics& topics)
      : assignment_(assignment), plan_(plan), topics_(topics), membership_(topics) {}

  ~Member() {
    // All are told first, so that they end side by side.
    for (auto& entry : runs_) entry.second.stop();
  }
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;

  void run() {
    for (; !assignment_.is_stopped(); observe(false)) follow(membership_.poll(kPollGap));
    for (auto& entry : runs_) entry.second.stop();
    for (auto& entry : runs_) {
      while (!entry.second.has_ended()) membership_.poll(kPollGap);
    }
    observe(true);
  }

 private:
  void follow(const std::set<int32_t>& assigned) {
    if (assigned != assigned_)
      log::info("this member's partitions: {}",
                assigned.empty() ? "none" : fmt::format("{}", fmt::join(assigned, ", ")));
    assigned_ = assigned;
    for (auto run = runs_.begin(); run != runs_.end();) {
      if (!assigned.contains(run->first)) run->second.stop();
      run = run->second.has_ended() ? runs_.erase(run) : std::next(run);
    }
    for (const int32_t partition : assigned) runs_.try_emplace(partition, assignment_, topics_, partition);
  }

  void observe(bool is_last) {
    Status status{std::vector<Status::Source>(plan_.sources.size()),
                  std::vector<Status::Target>(plan_.targets.size())};
    status.is_caught_up = !runs_.empty();
    status.partitions.emplace(assigned_.begin(), assigned_.end());
    Report report;
    for (const auto& [partition, run] : runs_) {
      const PartitionRun::Standing standing = run.standing();
      add(status, standing.status);
      add(report, standing.report);
      if (standing.restoring)
        status.tasks.push_back({fmt::format("restoring partition {}", partition), *standing.restoring});
    }
    assignment_.observe(
        plan_, status, [&] { return report; }, is_last);
  }

  const upkeep::Assignment& assignment_;
  const plan::Plan& plan_;
  const Topics& topics_;
  Membership membership_;
  std::set<int32_t> assigned_;
  std::map<int32_t, PartitionRun> runs_;
};

}  // namespace

void run_member(const std::string& cluster, upkeep::Assignment assignment) {
  assignment.statements = std::make_shared<upkeep::Statements>(read_statements(assignment.file));
  upkeep::Fitted fitted;
  Topics topics;
  const auto prepare = [&] {
    fitted = upkeep::fit({.file = assignment.file,
                          .statements = assignment.statements,
                          .until_caught_up = false,
                          .keeps_state = true,
                          .make_connectors = assignment.make_connectors},
                         nullptr);
    const Sharing sharing = share_out(fitted);
    topics = find_topics(cluster, fitted.pipeline.plan.sources[sharing.facts].table, sharing);
  };
  if (!retry("a server", assignment.is_stopped, prepare)) return;
  if (std::filesystem::create_directories(assignment.state_folder))
    std::filesystem::permissions(assignment.state_folder, std::filesystem::perms::owner_all);
  Member(assignment, fitted.pipeline.plan, topics).run();
}

}  // namespace widen::cluster
