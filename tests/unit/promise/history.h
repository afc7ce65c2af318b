#pragma once

#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "data/changes.h"
#include "plan/table.h"

struct sqlite3;

namespace widen::test {

using Cell = std::optional<std::string>;
using Row = std::vector<Cell>;

struct Change {
  Row row;
  ChangeKind kind;
  int64_t commit_time;
  /// It empties the table instead.
  bool truncates = false;
};

/// Random changes to a few tables, and the naive batch answer to any query over them, from SQLite.
class History {
 public:
  explicit History(std::mt19937& random);

  /// The CREATE TABLE statements for widen.
  static std::string declarations();

  void grow();
  const std::vector<Change>& changes_of(const std::string& table) { return changes_[table]; }
  std::vector<Row> answer(const std::string& query);

 private:
  struct Table;

  size_t below(size_t limit) { return random_() % limit; }
  void change(const Table& table);
  void add_version(const Table& table, const Row& row, bool is_delete, const std::string& commit_time);

  std::mt19937& random_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> batch_;
  std::map<std::string, std::vector<Change>> changes_;
  /// For each table, its live rows by key.
  std::map<std::string, std::map<Row, Row>> rows_;

  int sequence_ = 0;
};

/// Answers for tables whose changes the test hands to the graph itself.
class TestResolver final : public TableResolver {
 public:
  void describe(ExternalTable& /*table*/) override {}
  std::vector<std::string> list_tables(ExternalTable& /*database*/) override { return {}; }
  SourceTraits check_source(ExternalTable& table) override;
  TargetTraits check_target(ExternalTable& /*table*/) override { return {}; }
};

}  // namespace widen::test
