#include "connectors/sqlite/driver.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "connectors/relational/names.h"
#include "connectors/sqlite/alter.h"
#include "connectors/sqlite/connection.h"
#include "connectors/sqlite/schema.h"
#include "connectors/sqlite/values.h"

namespace widen::sqlite {
namespace {

using relational::ColumnChange;
using relational::Layout;

constexpr std::string_view kUrlPrefix = "jdbc:sqlite:";

/// In all of these, parameter `i + 1` is the target's column `i`.
struct Statements {
  Statement insert;
  Statement upsert;
  Statement update;
  Statement reset;
  Statement erase;
};

class SqliteDatabase : public relational::Database {
 public:
  SqliteDatabase(const TargetTable& table, std::filesystem::path file, std::shared_ptr<std::mutex> turn)
      : table_(table), file_(std::move(file)), turn_(std::move(turn)) {}

  void connect(Access access) override {
    const std::lock_guard lock(*turn_);
    statements_.reset();
    connection_.emplace(file_, access);
  }

  Rows run(const std::string& statement) override { return connection_->run(statement); }

  void transaction(const std::function<void()>& work) override {
    const std::lock_guard lock(*turn_);
    run("BEGIN IMMEDIATE");
    try {
      work();
      run("COMMIT");
    } catch (...) {
      connection_->roll_back();
      throw;
    }
  }

  size_t rows_per_transaction() const override { return SIZE_MAX; }
  std::string quote_name(std::string_view name) const override { return sqlite::quote_name(name); }
  std::string quote_text(std::string_view text) const override { return sqlite::quote_text(text); }
  std::string_view null_safe_equals() const override { return "IS"; }
  std::string table_name_type() override { return "TEXT COLLATE NOCASE"; }

  std::optional<relational::StoredTable> inspect(const std::string& table) override {
    return sqlite::inspect(*connection_, table, table_);
  }
  std::string column_type(const Field& column, bool /*in_key*/) const override {
    return sqlite::column_type(column.type);
  }
  void create(const Schema& columns, std::string_view comment) override {
    sqlite::create(*connection_, table_, columns, comment);
  }
  bool can_hold(const relational::StoredColumn& stored, size_t column) const override {
    return sqlite::can_hold(stored, table_.columns[column].type);
  }
  std::vector<std::string> alter_statements(std::span<const ColumnChange> changes) const override {
    return sqlite::alter_statements(table_, changes);
  }
  void alter(std::span<const ColumnChange> changes) override { sqlite::alter(*connection_, table_, changes); }
  void replace_table(const std::string& name, const std::string& fresh) override {
    sqlite::replace_table(*connection_, name, fresh);
  }

  void prepare(const Layout& layout) override {
    layout_ = layout;
    binders_.clear();
    for (size_t i = 0; i < layout.columns.size(); ++i) binders_.emplace_back(table_, i, layout.columns[i]);
    all_ = layout.key;
    all_.insert(all_.end(), layout.values.begin(), layout.values.end());
    statements_ = prepare_statements();
  }

  void read(RowCollector& rows) override {
    std::string query =
        fmt::format("SELECT {} FROM {}", each(column_range(0, layout_.columns.size()), "{0}", ", "),
                    quote_name(relational::stored_name(table_)));
    if (run("PRAGMA journal_mode")[0][0] != "wal") {  // a reader locks such a file, so it must be quick
      run("CREATE TEMP TABLE _widen_rows AS " + query);
      query = "SELECT * FROM temp._widen_rows";
    }
    const Statement statement = connection_->prepare(query);
    while (connection_->step(statement)) collect_row(statement.get(), table_.zone, rows);
  }

  void erase(const Batch& rows) override {
    for (size_t row = 0; row < rows.rows; ++row) {
      if (execute(statements_->erase, layout_.key, rows, row) == 0 && !layout_.reset.empty()) {
        execute(statements_->reset, layout_.key, rows, row);
      }
    }
  }

  void upsert(const Batch& rows) override {
    for (size_t row = 0; row < rows.rows; ++row) {
      // To a unique index all NULLs differ, so ON CONFLICT would not find such a key.
      if (std::ranges::none_of(layout_.key, [&](size_t column) { return rows[column].is_null(row); })) {
        execute(statements_->upsert, all_, rows, row);
      } else if (execute(statements_->update, all_, rows, row) == 0) {
        execute(statements_->insert, all_, rows, row);
      }
    }
  }

  void reinsert(const Batch& rows) override {
    erase(rows);
    insert(rows);
  }

  void erase_equal(const Batch& rows) override {
    for (size_t row = 0; row < rows.rows; ++row) execute(statements_->erase, all_, rows, row);
  }

  void insert(const Batch& rows) override {
    for (size_t row = 0; row < rows.rows; ++row) execute(statements_->insert, all_, rows, row);
  }

 private:
  int execute(const Statement& statement, const std::vector<size_t>& columns, const Batch& rows, size_t row) {
    for (const size_t i : columns) binders_[i].bind(statement.get(), static_cast<int>(i + 1), rows[i], row);
    return connection_->execute(statement);
  }

  /// `pattern` for each of the columns, with {0} for its name and {1} for its parameter.
  std::string each(const std::vector<size_t>& columns, const char* pattern, const char* separator) const {
    return absl::StrJoin(columns, separator, [&](std::string* out, size_t column) {
      *out += fmt::format(fmt::runtime(pattern), column_sql(table_, column), fmt::format("?{}", column + 1));
    });
  }

  /// OR ABORT overrides a table's own ON CONFLICT clauses, which would drop rows silently.
  Statements prepare_statements() {
    const std::string table = quote_name(relational::stored_name(table_));
    const auto none = [] { return Statement(nullptr, nullptr); };
    const std::string insert = fmt::format("INSERT OR ABORT INTO {} ({}) VALUES ({})", table,
                                           each(all_, "{0}", ", "), each(all_, "{1}", ", "));
    if (layout_.key.empty()) {
      return {connection_->prepare(insert), none(), none(), none(),
              connection_->prepare(
                  fmt::format("DELETE FROM {0} WHERE _rowid_ = (SELECT _rowid_ FROM {0} WHERE {1} LIMIT 1)",
                              table, each(all_, "{0} IS {1}", " AND ")))};
    }
    const std::string at_key = each(layout_.key, "{0} IS {1}", " AND ");
    const std::string assignments =
        each(layout_.values.empty() ? layout_.key : layout_.values, "{0} = {1}", ", ");
    const auto update = [&](const std::string& what) {
      return connection_->prepare(fmt::format("UPDATE OR ABORT {} SET {} WHERE {}", table, what, at_key));
    };
    return {
        .insert = connection_->prepare(insert),
        .upsert = connection_->prepare(fmt::format("{} ON CONFLICT ({}) DO UPDATE SET {}", insert,
                                                   each(layout_.key, "{0}", ", "), assignments)),
        .update = update(assignments),
        .reset = layout_.reset.empty() ? none() : update(layout_.reset),
        .erase = connection_->prepare(
            fmt::format("DELETE FROM {} WHERE {} AND {}", table, at_key, layout_.abandoned)),
    };
  }

  TargetTable table_;
  std::filesystem::path file_;
  /// A file has one writer at a time. Targets in one file queue here, rather than poll its lock.
  std::shared_ptr<std::mutex> turn_;
  std::optional<Connection> connection_;
  Layout layout_;
  std::vector<size_t> all_;
  std::vector<Binder> binders_;
  std::optional<Statements> statements_;
};

std::filesystem::path file_of(const TargetTable& table) {
  const std::string path = table.options.required("url").substr(kUrlPrefix.size());
  if (path.empty() || path.starts_with(':') || path.starts_with("file:") ||
      path.find('?') != std::string::npos) {
    throw UsageError(table.options.place("url"), "the URL must name a file, with no parameters",
                     "Write it like 'jdbc:sqlite:out.db'.");
  }
  return std::filesystem::absolute(table.folder / path).lexically_normal();
}

}  // namespace

relational::Driver driver() {
  return {{std::string(kUrlPrefix)},
          [turns = std::map<std::filesystem::path, std::shared_ptr<std::mutex>>()](
              const TargetTable& table) mutable {
            const std::filesystem::path file = file_of(table);
            const auto& turn = turns.try_emplace(file, std::make_shared<std::mutex>()).first->second;
            return std::make_unique<SqliteDatabase>(table, file, turn);
          }};
}

}  // namespace widen::sqlite
