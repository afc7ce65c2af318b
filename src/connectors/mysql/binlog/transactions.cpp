#include "connectors/mysql/binlog/transactions.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

namespace widen::mysql {
namespace {

constexpr size_t kMostHeldBytes = 16 << 20;
/// Once a transaction is split anyway, pieces that fit in the cache are faster.
constexpr size_t kPieceBytes = 1 << 20;
/// A table gets a new number whenever the server opens it again.
constexpr size_t kMostMappedTables = 10'000;

/// Reads the settings of the session that ran a statement. The ones that matter come first.
void read_session(ByteReader in, LoggedStatement& statement) {
  enum { kFlags = 0, kSqlMode = 1, kAutoIncrement = 3, kCharsets = 4, kCatalog = 6 };
  constexpr uint64_t kAnsiQuotes = 1 << 2;
  constexpr uint64_t kNoBackslashEscapes = 1 << 20;
  while (!in.done()) {
    const uint8_t setting = in.byte();
    if (setting == kSqlMode) {
      const uint64_t mode = in.number(8);
      statement.quoting = {(mode & kAnsiQuotes) != 0, (mode & kNoBackslashEscapes) == 0};
    } else if (setting == kFlags || setting == kAutoIncrement || setting == kCatalog) {
      in.bytes(setting == kCatalog ? in.byte() : 4);
    } else {
      if (setting == kCharsets) statement.collation = in.number(2);
      return;
    }
  }
}

LoggedStatement statement_in(const Event& event) {
  constexpr size_t kLoadFieldsSize = 13;
  ByteReader in(event.body);
  in.bytes(8);
  const size_t database_size = in.byte();
  in.bytes(2);
  const size_t session_size = in.number(2);
  if (event.type == EventType::ExecuteLoadQuery) in.bytes(kLoadFieldsSize);
  LoggedStatement statement;
  read_session(ByteReader(in.bytes(session_size)), statement);
  statement.database = in.bytes(database_size);
  in.byte();
  statement.sql = in.rest();
  return statement;
}

/// The server writes every XID as X'..',X'..',format.
std::string read_xid(Tokens& statement) {
  std::string xid;
  while (!statement.done() && !statement.at("ONE")) xid += statement.name();
  return absl::AsciiStrToLower(xid);
}

bool changes_nothing(const Event& event) {
  using enum EventType;
  // What these carry is for a statement that follows, or is about the log itself.
  constexpr std::array kTypes = {
      Heartbeat,       RowsQuery,          IntVar,    Rand,          UserVar,  BeginLoadQuery,
      AppendBlock,     DeleteFile,         Stop,      PreviousGtids, GtidList, BinlogCheckpoint,
      StartEncryption, TransactionContext, ViewChange};
  return std::ranges::count(kTypes, event.type) != 0 || (event.flags & Event::kIgnorable) != 0;
}

}  // namespace

TransactionReader::TransactionReader(LogPosition from, ChangeListener& listener)
    : position_(std::move(from)),
      resumed_file_(position_.at.file, position_.file_created),
      listener_(listener) {
  if (position_.gtids) position_.at = {};  // the server will say where that is
}

void TransactionReader::read(const Event& event) {
  if (event.type == EventType::Heartbeat) {
    if (!in_transaction_ && event.body == position_.at.file) offset_ = std::max<uint64_t>(offset_, event.end);
  } else if (event.end != 0 && (in_transaction_ || event.end > offset_)) {
    // One transaction can take a file past 4 GB, where the offsets in its events wrap around.
    offset_ += event.end - static_cast<uint32_t>(offset_);
  }

  if (event.type == EventType::TableMap) {
    if (map_table(event).watched) hold(event);
  } else if (has_rows(event.type)) {
    read_rows(event);
  } else {
    read_outside_rows(event);
  }
  if (!in_transaction_) position_.at.offset = offset_;
}

void TransactionReader::read_outside_rows(const Event& event) {
  switch (event.type) {
    using enum EventType;
    case Gtid:
    case AnonymousGtid:
    case TaggedGtid:
    case MariaDbGtid:
      return begin(event);
    case Query:
    case ExecuteLoadQuery:
      return read_statement(statement_in(event));
    case AnnotateRows:
      may_replace_ = !Tokens(event.body).at_any({"UPDATE", "INSERT", "DELETE"});
      return;
    case Xid:
      return commit();
    case XaPrepare:
      return prepare(event);
    case FormatDescription:
      return open_file(event);
    case Rotate: {
      ByteReader in(event.body);
      offset_ = in.number(8);
      position_.at = {std::string(in.rest()), offset_};
      position_.file_created = 0;
      return;
    }
    case Incident:
      throw RunError("the server says that changes are missing from its binlog here.");
    default:
      if (changes_nothing(event)) return;
      throw RunError(
          fmt::format("an event of the unknown type {} may hold rows.", static_cast<int>(event.type)));
  }
}

void TransactionReader::open_file(const Event& description) {
  const auto& [file, created] = resumed_file_;
  if (position_.at.file == file && created != 0 && created != description.seconds) {
    throw RunError(
        "this is not the file that was read before: the binlog was reset, or the server replaced.");
  }
  position_.file_created = description.seconds;
  has_started_ = true;
}

void TransactionReader::begin(const Event& event) {
  // A transaction that is still open was cut off by a crash, and rolled back.
  if (in_transaction_ && released_rows_ != 0) {
    listener_.on_unknown_rows(std::nullopt, "a large transaction was cut off by a crash");
    position_.unfinished_rows = 0;
  }
  start_.read(event);
  in_transaction_ = true;
  may_replace_ = event.type == EventType::MariaDbGtid;
  held_.clear();
  savepoints_.clear();
  left_out_.clear();
  released_bytes_ = released_rows_ = 0;
  if (tables_.size() > kMostMappedTables) tables_.clear();
}

void TransactionReader::read_statement(const LoggedStatement& statement) {
  if (statement.sql == "BEGIN") {
    start_.begins = true;
    return;
  }
  Tokens tokens(statement.sql, statement.quoting);
  if (tokens.at("COMMIT")) {
    commit();
  } else if (tokens.accept("SAVEPOINT")) {
    savepoints_.emplace_back(tokens.name(), released_bytes_ + held_.size());
  } else if (tokens.accept("ROLLBACK TO")) {
    roll_back_to(tokens.name());
  } else if (tokens.at("ROLLBACK")) {
    roll_back_to("");
    commit();
  } else if (tokens.accept("XA")) {
    read_xa(tokens);
  } else if (!listener_.on_statement(statement, commit_time(), start_.begins) && !start_.begins) {
    pass_statement();
  }
}

void TransactionReader::pass_statement() {
  forget_tables();
  commit();
  position_.at.offset = offset_;
}

void TransactionReader::read_xa(Tokens& statement) {
  if (statement.accept("START")) {
    start_.begins = start_.xa = true;
    return;
  }
  if (statement.accept("END")) {
    xid_ = read_xid(statement);
    return;
  }
  const bool commits = same_word(statement.name(), "COMMIT");
  const std::string xid = read_xid(statement);
  const auto prepared = position_.prepared.find(xid);
  if (commits && prepared != position_.prepared.end()) {
    held_ = prepared->second.events;
    left_out_ = prepared->second.left_out;
  } else if (commits && !start_.xa) {
    listener_.on_unknown_rows(std::nullopt,
                              "an XA transaction commits that was prepared before the first run");
  } else if (!commits) {
    held_.clear();
    left_out_.clear();
  }
  commit();
  position_.prepared.erase(xid);
}

void TransactionReader::roll_back_to(const std::string& savepoint) {
  uint64_t kept = 0;
  for (const auto& [name, bytes] : savepoints_) {
    if (same_word(name, savepoint)) kept = bytes;
  }
  if (kept < released_bytes_)
    listener_.on_unknown_rows(std::nullopt, "a large transaction is rolled back after a part of it was read");
  held_.resize(std::min<size_t>(held_.size(), kept - std::min(kept, released_bytes_)));
}

void TransactionReader::prepare(const Event& event) {
  const bool one_phase = ByteReader(event.body).byte() != 0;
  if (!one_phase) position_.prepared[xid_] = {std::exchange(held_, {}), std::exchange(left_out_, {})};
  commit();
}

void TransactionReader::commit() {
  release();
  for (const TableName& table : std::exchange(left_out_, {}))
    listener_.on_unknown_rows(table, "the rows of an XA transaction were not kept when it was prepared");
  if (resumes()) position_.unfinished_rows = 0;
  if (position_.gtids && !start_.gtid.origin.empty()) position_.gtids->add(start_.gtid);
  in_transaction_ = false;
}

const TransactionReader::MappedTable& TransactionReader::map_table(const Event& event) {
  MappedTable& table = tables_[TableMap::id_in(event)];
  if (table.event == event.body) return table;
  const TableName name = TableMap::name_in(event);
  table = {std::string(event.body), listener_.watch(name), {name}};
  if (table.watched) {
    table.layout = TableMap::read(event);
    listener_.check_layout(*table.watched, table.layout);
  }
  return table;
}

const TransactionReader::MappedTable& TransactionReader::table_of(const Event& rows) const {
  // An event that only marks the end of a statement has this number.
  constexpr uint64_t kNoTable = 0xFFFFFF;
  static const MappedTable unwatched;
  const auto found = tables_.find(TableMap::id_in(rows));
  if (found != tables_.end()) return found->second;
  if ((TableMap::id_in(rows) & kNoTable) != kNoTable) throw_damaged();
  return unwatched;
}

// The rows of an XA transaction wait in the position, so they must be few. And by the time that it commits,
// more tables may be watched.
void TransactionReader::read_rows(Event event) {
  event.flags = may_replace_ ? Event::kMayReplace : 0;
  const MappedTable& table = table_of(event);
  if (table.watched && !(start_.xa && held_.size() >= kMostHeldBytes)) return hold(event);
  if (start_.xa) left_out_.insert(table.layout.name);
}

void TransactionReader::hold(const Event& event) {
  if (start_.xa && held_.size() >= kMostHeldBytes) return;
  event.append_to(held_);
  if (start_.xa || held_.size() < (released_bytes_ == 0 ? kMostHeldBytes : kPieceBytes)) return;
  release();
  if (!resumes() || released_rows_ > position_.unfinished_rows) {
    position_.unfinished = start_.gtid;
    position_.unfinished_rows = released_rows_;
  }
}

void TransactionReader::release() {
  const uint64_t read_before = resumes() ? position_.unfinished_rows : 0;
  for (ByteReader in(held_); !in.done();) {
    const Event event = Event::read(in);
    const MappedTable& table = event.type == EventType::TableMap ? map_table(event) : table_of(event);
    if (event.type == EventType::TableMap || !table.watched) continue;
    rows_.open(event, table.layout);
    while (const RowChange* row = rows_.next()) {
      if (++released_rows_ > read_before) listener_.on_row(*table.watched, table.layout, *row, commit_time());
    }
  }
  if (!held_.empty()) position_.commit_time = commit_time();
  listener_.keep_rows();
  released_bytes_ += held_.size();
  held_.clear();
}

bool TransactionReader::resumes() const {
  return position_.unfinished_rows != 0 && position_.unfinished.number == start_.gtid.number &&
         position_.unfinished.origin == start_.gtid.origin;
}

}  // namespace widen::mysql
