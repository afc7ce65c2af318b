#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/binlog/stream.h"
#include "connectors/mysql/source/router.h"

namespace widen::mysql {

/// Reads the snapshots and the binlog, for as long as the connections last.
class Session {
 public:
  /// `tables` must outlive it. `checkpoint` has them all, and no log position with fresh state.
  Session(const std::vector<MappedTable>& tables, Checkpoint checkpoint, uint32_t server_id);

  SourceBatch poll(std::chrono::milliseconds patience);
  /// Has them all inspected again.
  void doubt_tables() { tracker_.doubt_shards(); }

 private:
  using Clock = BinlogStream::Clock;

  void change_tables(SourceBatch& batch);
  void read(Clock::time_point deadline);
  bool awaits_visibility(Clock::time_point deadline);
  void read_chunk(TableReader& reader);
  void follow(Clock::time_point deadline, bool has_chunk, bool hurries);
  bool is_complete() const;
  Progress progress() const;

  Server server_;
  Checkpoint checkpoint_;
  /// The last position that poll() returned.
  std::string returned_;
  Tracker tracker_;
  Router router_;
  TransactionReader log_;
  BinlogStream stream_;

  /// Where the binlog ended when it was last asked for.
  std::optional<LogOffset> goal_;
  bool at_goal_ = false;
  bool reshapes_ = false;
  /// The last chunk could not be read, and no statement has explained that yet.
  bool chunk_failed_ = false;
  /// Thrown once what came before it is returned.
  std::exception_ptr stop_;
};

/// Like BinlogStream::next(), with the remedy added to what it throws.
std::optional<Event> next_event(BinlogStream& stream, Server& server,
                                BinlogStream::Clock::time_point deadline);

}  // namespace widen::mysql
