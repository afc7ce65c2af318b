#include "connectors/mysql/source/source.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <random>

#include "connectors/mysql/source/session.h"
#include "connectors/mysql/source/snapshot_source.h"

namespace widen::mysql {
namespace {

/// Far above the ids that people give their servers, so that it meets no other.
uint32_t random_server_id() {
  std::random_device random;
  return std::uniform_int_distribution<uint32_t>(1U << 30, INT32_MAX)(random);
}

class BinlogSource : public Source {
 public:
  explicit BinlogSource(std::vector<MappedTable> tables) : tables_(std::move(tables)) {}

  std::string name() const override { return "mysql-cdc " + first_name(tables_); }

  void check() override {
    Server server(settings().endpoint);
    std::vector<std::string> faults;
    const auto passes = [&](const std::function<void()>& test) {
      try {
        test();
        return true;
      } catch (const RunError& error) {
        faults.emplace_back(error.what());
        return false;
      }
    };
    const std::vector<TableName> names = shard_names(tables_);
    passes([&] { server.check_binlog(names); });
    KeyGraph foreign_keys;
    for (const TableName& table : names) {
      passes([&] {
        server.table(table);
        foreign_keys.add(table, server);
      });
    }
    LogPosition position;
    const bool has_position = passes([&] { position = server.current_position(); });
    if (!has_position) faults.pop_back();  // check_binlog() has said why
    if (has_position) {
      passes([&] {
        // With the configured id, it would displace a run that is going on.
        BinlogStream stream(settings().endpoint, position, random_server_id());
        next_event(stream, server, BinlogStream::Clock::now() + settings().endpoint.connect_timeout);
      });
    }
    if (!faults.empty()) throw RunError(absl::StrJoin(faults, "\n"));
  }

  void start(const std::string& position) override {
    session_.emplace(tables_, resume(position), settings().server_id.value_or(random_server_id()));
  }

  SourceBatch poll(std::chrono::milliseconds patience) override {
    if (is_doubted_.exchange(false)) session_->doubt_tables();
    return session_->poll(patience);
  }

  Rereading reread(size_t table, const std::string& position) const override {
    const Checkpoint checkpoint = resume(position);
    MappedTable mapped = tables_[table];
    mapped.followed = checkpoint.tables.at(mapped.table.name);
    if (!mapped.mapping.settings.reads_snapshot)
      return {.gap = "'scan.startup.mode' leaves out its earlier rows"};
    const std::vector<Shard>& shards = mapped.followed.shards;
    if (mapped.mapping.pattern.is_exact() && shards[0].state == Shard::State::Gone)
      return {.gap = shards[0].definition.name.text() + " is gone from MySQL"};
    is_doubted_ = true;  // an ALTER TABLE that was not logged would keep it from ever being read
    return read_again(std::move(mapped), checkpoint.log);
  }

  std::string position_now(const std::string& position) const override {
    Server server(settings().endpoint);
    server.check_binlog(shard_names(tables_));
    Checkpoint now{server.current_position(), resume(position).tables};
    for (auto& [name, table] : now.tables) {
      table.stale_cause.clear();
      table.shadows.clear();
      for (Shard& shard : table.shards) shard.snapshot = {.complete = true};
    }
    return now.text();
  }

 private:
  const Settings& settings() const { return tables_[0].mapping.settings; }

  /// The stored checkpoint, with just the tables that were planned.
  Checkpoint resume(const std::string& position) const {
    Checkpoint checkpoint = Checkpoint::parse(position);
    std::map<std::string, FollowedTable> stored = std::exchange(checkpoint.tables, {});
    bool has_same_tables = stored.size() == tables_.size();
    for (const MappedTable& mapped : tables_) {
      const auto known = stored.find(mapped.table.name);
      const bool has_moved_on = known != stored.end() && position != mapped.table.position;
      has_same_tables = has_same_tables && known != stored.end();
      FollowedTable& table = checkpoint.tables[mapped.table.name] =
          has_moved_on ? known->second : mapped.followed;
      if (!plans_alike(mapped.followed.shape, table.shape))
        throw Unavailable(mapped.table.name + " has other columns than those that were planned for");
      table.added.clear();
      table.lost.clear();
    }
    // The rows that were read of a large transaction are counted among those of the tables.
    if (!has_same_tables && checkpoint.log && std::exchange(checkpoint.log->unfinished_rows, 0) != 0) {
      for (auto& [name, table] : checkpoint.tables)
        table.stale_cause = "a part of a large transaction is read twice";
    }
    return checkpoint;
  }

  const std::vector<MappedTable> tables_;
  std::optional<Session> session_;
  mutable std::atomic<bool> is_doubted_ = false;
};

}  // namespace

std::unique_ptr<Source> make_source(std::vector<MappedTable> tables) {
  return std::make_unique<BinlogSource>(std::move(tables));
}

}  // namespace widen::mysql
