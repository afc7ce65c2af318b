#include "connectors/mysql/source/snapshot_source.h"

#include <algorithm>

#include "connectors/mysql/source/checkpoint.h"
#include "connectors/mysql/source/table_reader.h"

namespace widen::mysql {
namespace {

class SnapshotSource : public Source {
 public:
  SnapshotSource(std::vector<MappedTable> tables, std::optional<LogPosition> after)
      : tables_(std::move(tables)), after_(std::move(after)) {}

  std::string name() const override { return "mysql snapshot " + first_name(tables_); }

  void check() override {
    Server server(endpoint());
    for (const TableName& table : shard_names(tables_)) server.table(table);
  }

  void start(const std::string& position) override {
    readers_.clear();
    server_.emplace(endpoint());
    if (after_) {
      server_->await(*after_);
    } else {
      server_->connection().execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    }
    const Checkpoint stored = Checkpoint::parse(position);
    checkpoint_ = {};
    for (size_t i = 0; i < tables_.size(); ++i) {
      FollowedTable& table = checkpoint_.tables[tables_[i].table.name] = present_table(tables_[i]);
      const auto known = stored.tables.find(tables_[i].table.name);
      for (Shard& shard : table.shards) {
        const Shard* before =
            known == stored.tables.end() ? nullptr : known->second.find(shard.definition.name);
        shard.snapshot = before != nullptr ? before->snapshot : SnapshotProgress();
        readers_.emplace_back(i, tables_[i], table, shard, *server_);
        if (after_) readers_.back().limit_to(tables_[i].followed.find(shard.definition.name)->snapshot);
      }
    }
  }

  SourceBatch poll(std::chrono::milliseconds /*patience*/) override {
    SourceBatch batch;
    const auto is_unread = [](const TableReader& reader) { return !reader.progress().complete; };
    if (const auto reader = std::ranges::find_if(readers_, is_unread); reader != readers_.end()) {
      read_chunk(*reader);
      Selection passed;
      batch.tables.push_back({.table = reader->number(), .changes = reader->flush(batch, passed).changes});
      if (passed.empty()) batch.tables.clear();
    }
    batch.caught_up = batch.finished = std::ranges::none_of(readers_, is_unread);
    if (batch.finished) {
      server_->connection().execute("COMMIT");  // or it would hold up ALTER TABLE
    } else {
      for (const auto& [name, table] : checkpoint_.tables) add_progress(table, batch.progress);
    }
    batch.position = checkpoint_.text();
    return batch;
  }

  Rereading reread(size_t table, const std::string& /*position*/) const override {
    return read_again(tables_[table], std::nullopt);
  }

 private:
  const Endpoint& endpoint() const { return tables_[0].mapping.settings.endpoint; }

  /// The planned table, with its shards as they are now.
  FollowedTable present_table(const MappedTable& mapped) {
    FollowedTable table = mapped.followed;
    for (const Shard& planned : mapped.followed.shards) {
      TableDefinition now = server_->table(planned.definition.name);
      if (now.columns.empty()) {
        table.remove(planned.definition.name);
      } else {
        table.define(std::move(now), false).state = Shard::State::Followed;
      }
    }
    FollowedTable merged = table;
    merged.merge();
    const auto is_unchanged = [&](const ReadColumns::value_type& read) {
      const std::optional<size_t> number = merged.shape.find_id(read.first);
      return number && plans_alike(table.shape.columns[table.shape.find_id(read.first).value()],
                                   merged.shape.columns[*number]);
    };
    if ((table.shards.empty() && mapped.mapping.pattern.is_exact()) ||
        !keeps_keys(table.shape, merged.shape) || !std::ranges::all_of(mapped.read_columns(), is_unchanged)) {
      on_altered(mapped.followed.shape.name);
    }
    return table;
  }

  void read_chunk(TableReader& reader) {
    try {
      reader.read_chunk();
    } catch (const RunError&) {
      if (server_->table(reader.name()).signatures() != reader.mapping().definition.signatures())
        on_altered(reader.name());
      throw;
    }
  }

  /// The source that follows the table is about to find that out too, and then this one is dropped.
  [[noreturn]] void on_altered(const TableName& table) {
    const auto now = std::chrono::steady_clock::now();
    if (!gives_up_at_) gives_up_at_ = now + std::chrono::minutes(1);
    if (after_ && now < *gives_up_at_)
      throw Unavailable(table.text() + " was altered while it was read again");
    throw RunError(table.text() +
                   " was altered while it was read.\n  Run widen again, or `widen verify --repair` if it has "
                   "lost its place.");
  }

  const std::vector<MappedTable> tables_;
  const std::optional<LogPosition> after_;
  std::optional<std::chrono::steady_clock::time_point> gives_up_at_;
  std::optional<Server> server_;
  Checkpoint checkpoint_;
  std::vector<TableReader> readers_;
};

}  // namespace

std::unique_ptr<Source> make_snapshot_source(std::vector<MappedTable> tables) {
  return std::make_unique<SnapshotSource>(std::move(tables), std::nullopt);
}

Rereading read_again(MappedTable table, std::optional<LogPosition> position) {
  return {.source = std::make_unique<SnapshotSource>(std::vector{std::move(table)}, std::move(position)),
          .is_snapshot = true};
}

}  // namespace widen::mysql
