#include "cluster/partition_target.h"

#include <fmt/core.h>

#include <mutex>

namespace widen::cluster {
namespace {

class PartitionTarget final : public Target {
 public:
  PartitionTarget(std::unique_ptr<Target> target, const TargetTable& table, const Topics& topics,
                  int32_t partition, bool writes)
      : target_(std::move(target)),
        identity_(topics.identity),
        partition_(partition),
        writes_(writes),
        has_hidden_key_(table.hidden_key),
        has_one_owner_(table.options.required("connector") == "clickhouse") {}

  void check() override { target_->check(); }
  std::vector<size_t> old_columns() const override { return target_->old_columns(); }
  bool keeps_rows() const override { return writes_ && target_->keeps_rows(); }

  void open(const Writer& writer) override {
    // So that the partitions of one member do not all create the table.
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    Writer as_cluster = writer;
    as_cluster.state_id = has_one_owner_ ? identity_ : fmt::format("{}-{}", identity_, partition_);
    if (has_one_owner_) as_cluster.next_version = UINT64_MAX;  // other partitions may have come further
    target_->open(as_cluster);
  }

  std::string deliver(std::span<const TargetChanges> steps) override {
    if (!writes_) return "";
    if (!has_hidden_key_) return target_->deliver(steps);
    std::vector<TargetChanges> own(steps.begin(), steps.end());
    for (TargetChanges& step : own) {
      for (Batch* rows : {&step.deleted, &step.written, &step.replaced}) mark_keys(*rows);
    }
    return target_->deliver(own);
  }

 private:
  /// Each partition numbers its rows from 0, so its own number goes into the high bits.
  void mark_keys(Batch& rows) const {
    constexpr int kRowBits = 48;
    if (rows.rows == 0 || !rows.columns.back()) return;
    Column keys(Physical::Int64, rows.rows);
    std::ranges::transform(rows.columns.back()->values<int64_t>(), keys.values<int64_t>().begin(),
                           [this](int64_t key) { return key | (int64_t{partition_} << kRowBits); });
    rows.columns.back() = share(std::move(keys));
  }

  std::unique_ptr<Target> target_;
  std::string identity_;
  int32_t partition_;
  bool writes_;
  bool has_hidden_key_;
  /// The table records one writer. Otherwise each partition has transactions of its own.
  bool has_one_owner_;
};

}  // namespace

std::unique_ptr<Target> make_partition_target(std::unique_ptr<Target> target, const TargetTable& table,
                                              const Topics& topics, int32_t partition, bool writes) {
  return std::make_unique<PartitionTarget>(std::move(target), table, topics, partition, writes);
}

}  // namespace widen::cluster
