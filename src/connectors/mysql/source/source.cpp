// The snapshot is read in chunks, without locks, while the binlog is followed. Why that is right:
//
// After every batch, each key that has been passed on has the value that it had at the batch's position in
// the binlog. Positions only rise, so no old value follows a newer one, and a restart from any batch loses
// and doubles nothing. A batch of changes alone plainly keeps this true. One with a chunk is made so:
//
//  1. With the binlog read up to S, wait until the server shows all transactions before S to a new read.
//  2. Read the chunk. It sees all before S, and perhaps some later transactions.
//  3. Ask for the end of the binlog, E. A transaction is logged before it is visible, so the chunk has seen
//     none after E.
//  4. Add the changes from S to at least E, after the chunk and in the same entry of the batch.
//
// If a key of the chunk changed in that stretch, its last change wins, and only that reaches a target. If it
// did not, it had one value from S on, which is what the chunk saw. If E is too far off to fit in the batch,
// the chunk is left out and read again. A change to a key that no chunk has reached may be passed on or
// dropped: its chunk will see it.
//
// So the first position need not be exact, which no server offers without a lock.

#include "connectors/mysql/source/source.h"

#include <fmt/core.h>
#include <mysqld_error.h>

#include <algorithm>
#include <random>
#include <thread>

#include "connectors/mysql/binlog/stream.h"
#include "connectors/mysql/source/router.h"

namespace widen::mysql {
namespace {

using namespace std::chrono_literals;
using Clock = BinlogStream::Clock;

constexpr size_t kBatchRows = 16'384;
constexpr size_t kBatchBytes = 4 << 20;
/// How much larger a batch may grow, and how long it may take, to keep its chunk.
constexpr size_t kRoomForChunk = 16;
constexpr auto kTimeForChunk = 5s;
/// How long a change waits for others to share its batch.
constexpr auto kLinger = 4ms;

/// Far above the ids that people give their servers, so that it meets no other.
uint32_t random_server_id() {
  std::random_device random;
  return std::uniform_int_distribution<uint32_t>(1U << 30, INT32_MAX)(random);
}

/// All that lasts only as long as the connections do.
class Session {
 public:
  Session(const std::vector<MappedTable>& tables, const std::string& position, uint32_t server_id)
      : settings_(tables[0].mapping.settings),
        server_(settings_.endpoint),
        checkpoint_(Checkpoint::parse(position)),
        returned_(position) {
    // The position comes first, so that any ALTER TABLE is either seen by the readers or found in the binlog.
    if (settings_.reads_binlog) find_position(tables);
    readers_.reserve(tables.size());
    std::map<std::string, TableProgress> known = std::exchange(checkpoint_.tables, {});
    for (const MappedTable& mapped : tables) {
      TableProgress& progress = checkpoint_.tables[mapped.table.name] = known[mapped.table.name];
      readers_.emplace_back(readers_.size(), mapped, progress, server_);
    }
    if (settings_.reads_binlog) {
      router_.emplace(readers_, checkpoint_.foreign_keys, server_);
      log_.emplace(*checkpoint_.log, *router_);
      stream_.emplace(settings_.endpoint, *checkpoint_.log, server_id);
    } else {
      server_.connection().execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    }
  }

  /// Throws if the server refuses to send its binlog.
  void await_stream() {
    if (stream_) next_event(Clock::now() + settings_.endpoint.connect_timeout);
  }

  SourceBatch poll(std::chrono::milliseconds patience) {
    if (stop_) throw RunError(*stop_);
    SourceBatch batch;
    if (log_) {
      read_with_binlog(Clock::now() + patience);
      router_->flush(batch);
      if (log_->has_started()) checkpoint_.log = log_->position();
      batch.caught_up = at_goal_ && unread_table() == nullptr;
    } else {
      if (TableReader* reader = unread_table()) {
        reader->read_chunk();
        reader->flush(batch);
      }
      batch.caught_up = batch.finished = unread_table() == nullptr;
      if (batch.finished) server_.connection().execute("COMMIT");  // or it would hold up ALTER TABLE
    }
    batch.progress = progress();
    if (std::string position = checkpoint_.text(); position != returned_)
      batch.position = returned_ = std::move(position);
    return batch;
  }

 private:
  void find_position(const std::vector<MappedTable>& tables) {
    std::vector<TableName> names;
    for (const MappedTable& mapped : tables) names.push_back(mapped.mapping.definition.name);
    server_.check_binlog(names);
    if (!checkpoint_.log) checkpoint_.log = server_.current_position();
    server_.adopt(*checkpoint_.log);
  }

  /// The first, unless it should wait for a table that cascades into it.
  TableReader* unread_table() {
    const auto is_unread = [](const TableReader& reader) { return !reader.progress().complete; };
    auto found = std::ranges::find_if(readers_, [&](const TableReader& reader) {
      return is_unread(reader) && !(router_ && router_->cascades().awaits_parent(reader));
    });
    if (found == readers_.end()) found = std::ranges::find_if(readers_, is_unread);
    return found == readers_.end() ? nullptr : &*found;
  }

  Progress progress() {
    Progress progress;
    if (unread_table() == nullptr) return progress;
    for (const TableReader& reader : readers_) {
      const TableProgress& table = reader.progress();
      progress.done += table.rows;
      progress.total +=
          table.complete ? table.rows : std::max(table.rows + 1, reader.mapping().definition.estimated_rows);
    }
    return progress;
  }

  void read_with_binlog(Clock::time_point deadline) {
    TableReader* const unread = unread_table();
    const bool reads_chunk = unread != nullptr && at_goal_ && log_->position().unfinished_rows == 0;
    if (reads_chunk) {
      while (!server_.shows(log_->position())) {
        if (Clock::now() >= deadline) return;
        std::this_thread::sleep_for(1ms);
      }
      unread->read_chunk();
    }
    // Once the snapshot is read, reaching the goal a second time is no news worth hurrying with.
    const bool hurries = unread != nullptr || !at_goal_;
    if (at_goal_ || !goal_) goal_ = server_.end_of_log();
    follow(reads_chunk ? Clock::now() + kTimeForChunk : deadline, reads_chunk, hurries);
    at_goal_ = !stop_ && log_->has_reached(*goal_);
    if (reads_chunk && (!at_goal_ || router_->must_flush())) unread->abandon_chunk();
  }

  /// Reads changes until the batch is full or the time is up, or if it `hurries`, up to the goal.
  void follow(Clock::time_point deadline, bool has_chunk, bool hurries) {
    const size_t room = has_chunk ? kRoomForChunk : 1;
    bool lingers = has_chunk;
    while (router_->rows() < room * kBatchRows && router_->bytes() < room * kBatchBytes &&
           !router_->must_flush() && !(hurries && log_->has_reached(*goal_))) {
      try {
        const std::optional<Event> event = next_event(deadline);
        if (!event) return;
        log_->read(*event);
      } catch (const RunError& error) {
        router_->drop_rows();
        stop_ = stop_message(error);
        return;
      }
      if (router_->rows() > 0 && !std::exchange(lingers, true))
        deadline = std::min(deadline, Clock::now() + kLinger);
    }
  }

  std::optional<Event> next_event(Clock::time_point deadline) {
    try {
      return stream_->next(deadline);
    } catch (const LastingError& error) {
      std::string fix;
      if (error.code == ER_SPECIFIC_ACCESS_DENIED_ERROR || error.code == ER_ACCESS_DENIED_ERROR) {
        fix = "Run " + server_.grant("REPLICATION SLAVE", "*.*");
      } else if (error.code == ER_MASTER_FATAL_ERROR_READING_BINLOG) {
        fix = fmt::format(
            "If files were purged before they were read, their changes are lost, and the server should "
            "keep them for longer. {}",
            kLoadAgain);
      }
      throw LastingError(fmt::format("cannot read the binlog of {}\n  {}", error.what(), fix), error.code);
    }
  }

  std::string stop_message(const RunError& error) {
    if (dynamic_cast<const LastingError*>(&error) != nullptr) return error.what();
    const LogOffset& at = log_->position().at;
    return fmt::format(
        "stopped at {}:{} of {}: {}\n"
        "  Nothing after that place was read, and the next run starts there.\n  {}",
        at.file, at.offset, server_.connection().name(), error.what(), kLoadAgain);
  }

  const Settings& settings_;
  Server server_;
  Checkpoint checkpoint_;
  /// The last position that poll() returned.
  std::string returned_;
  std::vector<TableReader> readers_;
  std::optional<Router> router_;
  std::optional<TransactionReader> log_;
  std::optional<BinlogStream> stream_;

  /// Where the binlog ended when it was last asked for.
  std::optional<LogOffset> goal_;
  bool at_goal_ = false;
  /// Thrown once what came before it is returned.
  std::optional<std::string> stop_;
};

class MySqlSource : public Source {
 public:
  explicit MySqlSource(std::vector<MappedTable> tables) : tables_(std::move(tables)) {}

  std::string name() const override {
    const auto first =
        std::ranges::min_element(tables_, {}, [](const MappedTable& mapped) { return mapped.table.name; });
    return (tables_[0].mapping.settings.reads_binlog ? "mysql-cdc " : "mysql snapshot ") + first->table.name;
  }

  // With the configured id, it would displace a run that is going on.
  void check() override { Session(tables_, "", random_server_id()).await_stream(); }

  void start(const std::string& position) override {
    session_.emplace(tables_, position, tables_[0].mapping.settings.server_id.value_or(random_server_id()));
  }

  SourceBatch poll(std::chrono::milliseconds patience) override { return session_->poll(patience); }

 private:
  std::vector<MappedTable> tables_;
  std::optional<Session> session_;
};

}  // namespace

std::unique_ptr<Source> make_source(std::vector<MappedTable> tables) {
  return std::make_unique<MySqlSource>(std::move(tables));
}

}  // namespace widen::mysql
