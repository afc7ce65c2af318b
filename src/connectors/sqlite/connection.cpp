#include "connectors/sqlite/connection.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <sqlite3.h>

namespace widen::sqlite {

using relational::Database;

std::string quote_name(std::string_view name) {
  return '"' + absl::StrReplaceAll(std::string(name), {{"\"", "\"\""}}) + '"';
}

std::string quote_text(std::string_view text) {
  return '\'' + absl::StrReplaceAll(std::string(text), {{"'", "''"}}) + '\'';
}

Connection::Connection(std::filesystem::path file, Database::Access access)
    : file_(std::move(file)), handle_(nullptr, sqlite3_close_v2) {
  const bool writes = access == Database::Access::Write;
  std::error_code reported_by_open;
  const bool exists = std::filesystem::exists(file_, reported_by_open);
  if (writes) std::filesystem::create_directories(file_.parent_path(), reported_by_open);
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(
      writes || exists ? file_.c_str() : ":memory:", &handle,
      SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE | (writes ? SQLITE_OPEN_CREATE : 0), nullptr);
  handle_.reset(handle);
  if (status != SQLITE_OK) fail();
  constexpr int kPatienceMillis = 3000;
  sqlite3_busy_timeout(handle, kPatienceMillis);
  if (!writes) return;
  // With a write-ahead log, readers and the writer do not block each other. A user's file keeps its mode.
  if (run("PRAGMA page_count")[0][0] == "0") run("PRAGMA journal_mode = WAL");
  run("PRAGMA synchronous = FULL");
  run("PRAGMA cache_size = -65536");  // KiB
}

Database::Rows Connection::run(const std::string& statement) {
  const Statement prepared = prepare(statement);
  Database::Rows rows;
  while (step(prepared)) {
    auto& row = rows.emplace_back(sqlite3_column_count(prepared.get()));
    for (int i = 0; i < std::ssize(row); ++i) {
      if (const auto* text = sqlite3_column_text(prepared.get(), i))
        row[i] = reinterpret_cast<const char*>(text);
    }
  }
  return rows;
}

bool Connection::step(const Statement& statement) {
  const int status = sqlite3_step(statement.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) fail();
  return status == SQLITE_ROW;
}

Statement Connection::prepare(const std::string& statement) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), statement.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail();
  return {prepared, sqlite3_finalize};
}

int Connection::execute(const Statement& statement) {
  sqlite3_step(statement.get());
  if (sqlite3_reset(statement.get()) != SQLITE_OK) fail();
  return sqlite3_changes(handle_.get());
}

void Connection::roll_back() noexcept { sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

void Connection::fail() const {
  const std::string message = fmt::format("{}: {}", file_.string(), sqlite3_errmsg(handle_.get()));
  const int extended = sqlite3_extended_errcode(handle_.get());
  if (extended == SQLITE_CONSTRAINT_UNIQUE || extended == SQLITE_CONSTRAINT_PRIMARYKEY) {
    throw relational::UniqueViolation(message + "\n  Drop that index, or make it the target's PRIMARY KEY.");
  }
  const int code = sqlite3_errcode(handle_.get());
  if (code == SQLITE_BUSY || code == SQLITE_LOCKED || code == SQLITE_FULL) throw Unavailable(message);
  if (code == SQLITE_IOERR) {
    throw RunError(fmt::format("{}: {}.\n  Mend that and run again; no row is lost.", message,
                               std::system_category().message(sqlite3_system_errno(handle_.get()))));
  }
  throw RunError(message);
}

}  // namespace widen::sqlite
