#include "cluster/partition_run.h"

#include <fmt/core.h>

#include <thread>

#include "cluster/partition_target.h"
#include "connectors/kafka/scan.h"
#include "data/log.h"
#include "runtime/retry.h"

namespace widen::cluster {
namespace {

/// Long enough to hear from the group whether the partition is still this member's.
constexpr std::chrono::seconds kPauseAfterFailure(1);

}  // namespace

PartitionRun::PartitionRun(upkeep::Assignment assignment, const Topics& topics, int32_t partition)
    : assignment_(std::move(assignment)), topics_(topics), partition_(partition) {
  assignment_.state_folder /= fmt::format("{}{}", upkeep::kPartitionFolders, partition);
  assignment_.keeps_state = true;
  assignment_.part = this;
  assignment_.is_stopped = [this] { return is_stopped(); };
  assignment_.observe = [this](const plan::Plan& /*plan*/, const Status& status,
                               const std::function<Report()>& report,
                               bool is_last) { observe(status, report, is_last); };
  running_ = std::async(std::launch::async, [this] {
    for (; !is_stopped(); std::this_thread::sleep_for(kPauseAfterFailure * (is_stopped() ? 0 : 1))) {
      try {
        run_once();
      } catch (const Unavailable& error) {
        log::warn("partition {} stops: {}", partition_, error.what());
      }
    }
  });
}

PartitionRun::~PartitionRun() {
  stop();
  if (running_.valid()) running_.wait();
}

bool PartitionRun::has_ended() {
  if (running_.valid() && running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return false;
  try {
    if (running_.valid()) running_.get();
  } catch (const std::exception& error) {
    if (!is_stopped()) throw;
    log::warn("partition {} is left to its next owner: {}", partition_, error.what());
  }
  return true;
}

void PartitionRun::run_once() {
  const auto goes_on = [this](Progress progress) {
    const std::scoped_lock lock(mutex_);
    standing_.restoring = progress;
    return !is_stopped();
  };
  store_.reset();
  retry(fmt::format("partition {}", partition_), assignment_.is_stopped, [&] {
    goes_on({});
    log_.emplace(topics_, partition_);
    store_ = log_->restore(assignment_.state_folder, goes_on);
  });
  try {
    if (store_) upkeep::keep(assignment_);
  } catch (const RunError&) {
    if (log_->is_fenced()) throw Unavailable("another member has started on it");
    throw;
  }
}

void PartitionRun::adapt(upkeep::Fitted& fitted) {
  Pipeline& pipeline = fitted.pipeline;
  sharing_ = share_out(fitted);
  SourceTable& facts = pipeline.plan.sources[sharing_.facts].table;
  facts.options.set({kafka::kOnlyPartition, std::to_string(partition_)});
  for (Feed& feed : pipeline.feeds) {
    if (feed.tables[0] == sharing_.facts)
      feed.source = std::move(Dispatcher(fitted.connectors).of(facts).make_sources({facts}).front().source);
  }
  if (!topics_.repartition.empty()) {
    pipeline.feeds.push_back(
        {.source = make_exchange_reader(topics_, partition_,
                                        [this](std::string_view message) { exchange_->receive(message); }),
         .position_key = "position/repartition"});
  }
  for (size_t target = 0; target < pipeline.targets.size(); ++target) {
    pipeline.targets[target] =
        make_partition_target(std::move(pipeline.targets[target]), pipeline.plan.targets[target].table,
                              topics_, partition_, sharing_.is_shared[target] || partition_ == 0);
  }
}

std::shared_ptr<void> PartitionRun::attach(const plan::Plan& plan, Engine& engine, Store& store) {
  auto exchange = std::make_shared<Exchange>(plan, sharing_, topics_, partition_, *log_, engine, store);
  exchange_ = exchange.get();
  return exchange;
}

void PartitionRun::on_changes(size_t source, const TableChanges& entry) {
  if (source != sharing_.facts) return;
  if (entry.truncated_at || entry.is_stale) {
    throw RunError(
        fmt::format("partition {} of {} has a TRUNCATE or a DROP, and nothing tells where in the other "
                    "partitions it belongs.\n"
                    "  Start a cluster of another name, from a later offset, that writes other tables.",
                    partition_, topics_.facts));
  }
  if (sharing_.has_stray_deletes) exchange_->pass_on_stray_deletes(entry.changes);
}

void PartitionRun::observe(const Status& status, const std::function<Report()>& report, bool is_last) {
  const auto now = std::chrono::steady_clock::now();
  const std::optional<Report> fresh = is_last || now >= next_report_ ? std::optional(report()) : std::nullopt;
  if (fresh) next_report_ = now + std::chrono::seconds(1);
  const std::scoped_lock lock(mutex_);
  standing_.restoring.reset();
  standing_.status = status;
  if (fresh) standing_.report = *fresh;
}

PartitionRun::Standing PartitionRun::standing() const {
  const std::scoped_lock lock(mutex_);
  return standing_;
}

}  // namespace widen::cluster
