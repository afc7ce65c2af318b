#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "connectors/relational/database.h"

struct sqlite3;
struct sqlite3_stmt;

namespace widen::sqlite {

std::string quote_name(std::string_view name);
std::string quote_text(std::string_view text);

/// A prepared statement. It must not outlive its connection.
using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

/// Methods throw Unavailable while another program holds the file or the disk is full.
class Connection {
 public:
  /// To look at a file that does not exist is to look at an empty database.
  Connection(std::filesystem::path file, relational::Database::Access access);

  relational::Database::Rows run(const std::string& statement);
  Statement prepare(const std::string& statement);
  /// Finds the next row, or returns false.
  bool step(const Statement& statement);
  /// Runs a statement whose values are bound, and returns how many rows it changed.
  int execute(const Statement& statement);
  /// Undoes the open transaction, if there is one.
  void roll_back() noexcept;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace widen::sqlite
