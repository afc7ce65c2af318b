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

#include "connectors/mysql/source/session.h"

#include <absl/strings/match.h>
#include <fmt/core.h>
#include <mysqld_error.h>

#include <algorithm>
#include <thread>

namespace widen::mysql {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBatchRows = 16'384;
constexpr size_t kBatchBytes = 4 << 20;
/// How much larger a batch may grow, and how long it may take, to keep its chunk.
constexpr size_t kRoomForChunk = 16;
constexpr auto kTimeForChunk = 5s;
/// How long a change waits for others to share its batch.
constexpr auto kLinger = 4ms;

/// The position comes first, so that any ALTER TABLE is either seen by an inspection or found in the binlog.
Checkpoint placed(Checkpoint checkpoint, const std::vector<MappedTable>& tables, Server& server) {
  server.check_binlog(shard_names(tables));
  if (!checkpoint.log) checkpoint.log = server.current_position();
  server.adopt(*checkpoint.log);
  return checkpoint;
}

}  // namespace

Session::Session(const std::vector<MappedTable>& tables, Checkpoint checkpoint, uint32_t server_id)
    : server_(tables[0].mapping.settings.endpoint),
      checkpoint_(placed(std::move(checkpoint), tables, server_)),
      tracker_(tables, checkpoint_, server_),
      router_(tables, checkpoint_, tracker_, server_),
      log_(*checkpoint_.log, router_),
      stream_(tables[0].mapping.settings.endpoint, *checkpoint_.log, server_id) {}

SourceBatch Session::poll(std::chrono::milliseconds patience) {
  if (stop_) std::rethrow_exception(stop_);
  SourceBatch batch;
  const bool has_statement = router_.has_statement();
  if (has_statement || (tracker_.is_inspecting() && at_goal_)) {
    change_tables(batch);
  } else if (!reshapes_) {
    read(Clock::now() + patience);
    router_.flush(batch);
  }
  // A truncation goes ahead without a position: to repeat it after a crash is harmless.
  if (reshapes_ && !batch.tables.empty()) return batch;
  batch.reshapes = reshapes_;
  if (!reshapes_) {
    tracker_.report_stale(batch);
    batch.caught_up = at_goal_ && !has_statement && tracker_.is_settled() && is_complete();
    batch.progress = progress();
  }
  if (log_.has_started()) checkpoint_.log = log_.position();
  if (std::string position = checkpoint_.text(); position != returned_ || reshapes_)
    batch.position = returned_ = std::move(position);
  return batch;
}

void Session::change_tables(SourceBatch& batch) {
  if (router_.has_statement()) {
    reshapes_ = router_.follow_statement(batch);
    log_.pass_statement();
    chunk_failed_ = false;
    at_goal_ = !reshapes_ && log_.has_reached(*goal_);
  } else {
    reshapes_ = tracker_.settle(batch);
    log_.forget_tables();
  }
  if (!reshapes_) router_.make_readers();
}

bool Session::is_complete() const {
  return std::ranges::all_of(checkpoint_.tables,
                             [](const auto& entry) { return entry.second.is_complete(); });
}

Progress Session::progress() const {
  Progress progress;
  if (is_complete()) return progress;
  for (const auto& [name, table] : checkpoint_.tables) add_progress(table, progress);
  return progress;
}

void Session::read(Clock::time_point deadline) {
  const bool inspects = tracker_.wants_inspection();
  TableReader* const unread = router_.next_to_read();
  const bool reads_chunk = !inspects && unread != nullptr && at_goal_ && log_.position().unfinished_rows == 0;
  if ((inspects || reads_chunk) && awaits_visibility(deadline)) return;
  if (inspects) tracker_.inspect();
  if (reads_chunk) read_chunk(*unread);
  // Once the snapshot is read, reaching the goal a second time is no news worth hurrying with.
  const bool hurries = inspects || unread != nullptr || !at_goal_;
  if (inspects || at_goal_ || !goal_) goal_ = server_.end_of_log();
  follow(reads_chunk ? Clock::now() + kTimeForChunk : deadline, reads_chunk, hurries);
  at_goal_ = !stop_ && log_.has_reached(*goal_);
  if (reads_chunk && (!at_goal_ || tracker_.is_doubted(unread->name()))) unread->abandon_chunk();
}

bool Session::awaits_visibility(Clock::time_point deadline) {
  for (; !server_.shows(log_.position()); std::this_thread::sleep_for(1ms)) {
    if (Clock::now() >= deadline) return true;
  }
  return false;
}

// The table may have been altered since the position. If so, the binlog or an inspection will tell.
void Session::read_chunk(TableReader& reader) {
  try {
    reader.read_chunk();
    chunk_failed_ = false;
  } catch (const RunError&) {
    if (std::exchange(chunk_failed_, true)) throw;
    reader.keep_first(0);
    tracker_.doubt(reader.name());
  }
}

/// Reads changes until the batch is full or the time is up, or if it `hurries`, up to the goal.
void Session::follow(Clock::time_point deadline, bool has_chunk, bool hurries) {
  const size_t room = has_chunk ? kRoomForChunk : 1;
  bool lingers = has_chunk;
  while (router_.rows() < room * kBatchRows && router_.bytes() < room * kBatchBytes &&
         !router_.has_statement() && !(hurries && log_.has_reached(*goal_))) {
    try {
      const std::optional<Event> event = next_event(stream_, server_, deadline);
      if (!event) return;
      log_.read(*event);
    } catch (const LastingError&) {
      stop_ = std::current_exception();
    } catch (const LostPlace&) {
      stop_ = std::current_exception();
    } catch (const RunError& error) {
      const LogOffset& at = log_.position().at;
      stop_ = std::make_exception_ptr(LostPlace(
          fmt::format("stopped at {}:{} of {}: {}\n  Nothing after that place was read, and the next run "
                      "starts there.\n  {}",
                      at.file, at.offset, server_.connection().name(), error.what(), kMendAndGoOn)));
    }
    if (stop_) return router_.drop_rows();
    if (router_.rows() > 0 && !std::exchange(lingers, true))
      deadline = std::min(deadline, Clock::now() + kLinger);
  }
}

std::optional<Event> next_event(BinlogStream& stream, Server& server,
                                BinlogStream::Clock::time_point deadline) {
  try {
    return stream.next(deadline);
  } catch (const LastingError& error) {
    const std::string cause = fmt::format("cannot read the binlog of {}\n  ", error.what());
    if (error.code == ER_SPECIFIC_ACCESS_DENIED_ERROR || error.code == ER_ACCESS_DENIED_ERROR)
      throw LastingError(cause + "Run " + server.grant("REPLICATION SLAVE", "*.*"), error.code);
    if (absl::StrContains(cause, "same server_uuid/server_id"))
      throw LastingError(cause + "Give 'server-id' a number that no other reader has, or leave it out.",
                         error.code);
    if (error.code != ER_MASTER_FATAL_ERROR_READING_BINLOG) throw;
    throw LostPlace(
        fmt::format("{}If files were purged before they were read, their changes are lost, and the server "
                    "should keep them for longer.\n  {}",
                    cause, kMendAndGoOn));
  }
}

}  // namespace widen::mysql
