#include "connectors/mysql/target/driver.h"

#include <fmt/core.h>
#include <mysqld_error.h>

#include <chrono>
#include <thread>

#include "connectors/mysql/dimension/connector.h"
#include "connectors/mysql/grants.h"
#include "connectors/mysql/target/jdbc_url.h"
#include "connectors/mysql/target/row_writer.h"
#include "connectors/mysql/target/table_schema.h"

namespace widen::mysql {
namespace {

constexpr size_t kRowsPerTransaction = 1000;
constexpr std::chrono::milliseconds kFirstPause{10};
constexpr std::chrono::milliseconds kLongestPause{1000};

class MySqlDatabase : public relational::Database {
 public:
  explicit MySqlDatabase(const TargetTable& table) : table_(table), url_(read_jdbc_url(table)) {}

  void check_grants(const std::vector<std::string>& tables) override {
    Connection connection(url_.endpoint);
    check_write_grants(connection, url_.database, tables);
  }

  void connect(Access /*access*/) override {
    writer_.reset();
    connection_.emplace(url_.endpoint);
    run("USE " + quote_name(url_.database));
    run("SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', "
        "innodb_lock_wait_timeout = 3, lock_wait_timeout = 10");
    // This level takes no gap locks to search. A binlog of statements forbids it.
    if (connection_->value("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'") == "0") {
      run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    }
  }

  Rows run(const std::string& statement) override {
    Rows rows;
    connection_->stream(statement, [&](Connection::RowView values) {
      auto& row = rows.emplace_back();
      for (const std::string_view value : values) {
        row.push_back(value.data() != nullptr ? std::optional<std::string>(value) : std::nullopt);
      }
    });
    return rows;
  }

  /// A deadlock is routine, and is tried again here. The runtime hears of it only if it goes on.
  void transaction(const std::function<void()>& work) override {
    for (auto pause = kFirstPause;; pause *= 2) {
      try {
        // If the network fails without a word, the server would keep this session's locks for hours.
        run("SET wait_timeout = 60");
        run("BEGIN");
        work();
        run("COMMIT");
        run("SET wait_timeout = DEFAULT");
        return;
      } catch (const PassingError& error) {
        if (error.code != ER_LOCK_DEADLOCK && error.code != ER_LOCK_WAIT_TIMEOUT) throw;
        run("ROLLBACK");
        run("SET foreign_key_checks = 1");
        if (pause > kLongestPause || error.code == ER_LOCK_WAIT_TIMEOUT) throw;
        std::this_thread::sleep_for(pause);
      } catch (const LastingError& error) {
        const bool is_failover_or_full_disk = error.code == ER_OPTION_PREVENTS_STATEMENT ||
                                              error.code == ER_READ_ONLY_MODE ||
                                              error.code == ER_RECORD_FILE_FULL;
        if (is_failover_or_full_disk) throw Unavailable(error.what());
        throw RunError(fmt::format("cannot write {}: {}", table_.name, error.what()));
      }
    }
  }

  size_t rows_per_transaction() const override { return kRowsPerTransaction; }
  std::string quote_name(std::string_view name) const override { return mysql::quote_name(name); }
  std::string quote_text(std::string_view text) const override { return connection_->quote(text); }
  std::string_view null_safe_equals() const override { return "<=>"; }
  std::string table_name_type() override {
    const bool ignores_case = connection_->value("SELECT @@lower_case_table_names") != "0";
    return ignores_case ? "VARCHAR(64) COLLATE utf8mb4_general_ci" : "VARCHAR(64) COLLATE utf8mb4_bin";
  }

  std::optional<relational::StoredTable> inspect(const std::string& table) override {
    return inspect_table(*this, table, table_);
  }
  std::string column_type(const Field& column, bool in_key) const override {
    return mysql::column_type(table_, column, in_key);
  }
  void create(const Schema& columns, std::string_view comment) override {
    run(create_statement(table_, columns, comment, exact_collation()));
  }
  bool can_hold(const relational::StoredColumn& stored, size_t column) const override {
    const Field& field = table_.columns[column];
    return mysql::can_hold(stored, field.type, column_type(field, false));
  }
  std::vector<std::string> alter_statements(
      std::span<const relational::ColumnChange> changes) const override {
    return {alter_statement(table_, changes, exact_collation())};
  }
  void alter(std::span<const relational::ColumnChange> changes) override {
    if (!changes.empty()) run(alter_statements(changes).front());
  }
  void replace_table(const std::string& name, const std::string& fresh) override {
    mysql::replace_table(*this, table_, name, fresh);
  }

  void prepare(const relational::Layout& layout) override { writer_.emplace(*connection_, table_, layout); }

  void read(RowCollector& rows) override { writer_->read(rows); }
  void erase(const Batch& rows) override { writer_->erase(rows); }
  void upsert(const Batch& rows) override { writer_->upsert(rows); }
  void erase_equal(const Batch& rows) override { writer_->erase_equal(rows); }
  void insert(const Batch& rows) override { writer_->insert(rows); }
  void reinsert(const Batch& rows) override {
    run("SET foreign_key_checks = 0");  // so that nothing cascades
    erase(rows);
    insert(rows);
    run("SET foreign_key_checks = 1");
  }

 private:
  std::string_view exact_collation() const {
    constexpr unsigned long kFirstWithExactCollation = 80017;
    if (connection_->is_mariadb()) return "utf8mb4_nopad_bin";
    return connection_->version() >= kFirstWithExactCollation ? "utf8mb4_0900_bin" : "utf8mb4_bin";
  }

  TargetTable table_;
  JdbcUrl url_;
  std::optional<Connection> connection_;
  std::optional<RowWriter> writer_;
};

}  // namespace

relational::Driver driver() {
  return {{"jdbc:mysql:", "jdbc:mariadb:"},
          [](const TargetTable& table) { return std::make_unique<MySqlDatabase>(table); },
          make_dimension_connector()};
}

}  // namespace widen::mysql
