// A table is written in one of three ways.
//
// - One that widen made for whole rows has one owner. The ledger holds the owner's last step, so that
//   other or older state is refused and a step that comes again is skipped.
// - Any other table with a key may have many writers, and needs no ledger: the steps of a delivery are
//   netted first, so a repeat writes the values that are there already, or newer ones.
// - A user's table that gets rows without a key cannot tell a repeat from a new row. Each step is one
//   transaction, with an entry in the ledger for each writer.
#include "connectors/relational/target.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/relational/ledger.h"
#include "connectors/relational/names.h"
#include "connectors/relational/net_changes.h"
#include "connectors/relational/reshape.h"

namespace widen::relational {
namespace {

class RelationalTarget : public Target {
 public:
  RelationalTarget(const TargetTable& table, std::unique_ptr<Database> database,
                   std::shared_ptr<const std::atomic<size_t>> targets_of_table)
      : table_(table),
        stored_name_(stored_name(table)),
        targets_of_table_(std::move(targets_of_table)),
        database_(std::move(database)),
        ledger_(*database_, stored_name_) {}

  void check() override {
    database_->check_grants({stored_name_, "_widen_writers"});
    database_->connect(Database::Access::Look);
    const auto stored = database_->inspect(stored_name_);
    if (stored && !stored->made_by_widen) prepare(*stored);
  }

  void open(const Writer& writer) override {
    writer_ = writer;
    delivered_.reset();
    database_->connect(Database::Access::Write);
    database_->transaction([&] {
      if (table_.shadow != 0) drop_other_shadows();
      const auto stored = database_->inspect(stored_name_);
      if (!is_alone() &&
          (is_owned(stored) || table_.hidden_key)) {  // they would share one entry in the ledger
        refuse_table(table_, "another target of this pipeline writes the same table",
                     "Declare the table once, and give it several INSERTs with the same columns.");
      }
      is_owned(stored) ? open_owned(stored) : open_shared(stored);
    });
  }

  std::vector<size_t> old_columns() const override {
    if (table_.hidden_key) {
      return column_range(0, table_.columns.size());
    }
    const auto is_exact = [&](size_t column) { return table_.columns[column].type.collation == Collation{}; };
    return std::ranges::all_of(table_.key, is_exact) ? std::vector<size_t>{} : table_.key;
  }

  std::string deliver(std::span<const TargetChanges> steps) override {
    while (!steps.empty() && delivered_ && steps.front().version <= *delivered_) steps = steps.subspan(1);
    if (steps.empty()) return "";
    if (layout_.key.empty()) {
      for (const TargetChanges& step : steps) write_by_value(step);
    } else {
      write_by_key(net_changes(steps, layout_.key), steps.back().version);
    }
    if (delivered_) delivered_ = steps.back().version;
    return "";
  }

  Abilities abilities() override {
    database_->connect(Database::Access::Look);
    const bool owned = is_owned(database_->inspect(table_.options.required("table-name")));
    return {.reads = true, .shadows = owned, .is_shared = !owned};
  }

  void read_rows(const BatchVisitor& visit) override {
    database_->connect(Database::Access::Look);
    const auto stored = database_->inspect(stored_name_);
    if (!stored) return;
    prepare(*stored);
    RowCollector rows(table_, visit);
    database_->read(rows);
    rows.flush();
  }

  void publish() override {
    const std::string name = table_.options.required("table-name");
    database_->connect(Database::Access::Write);
    database_->transaction([&] {
      if (database_->inspect(stored_name_)) {
        if (!is_owned(database_->inspect(name)))
          refuse_table(table_, "widen did not make the table that is there now", "Rename that table.");
        database_->replace_table(name, stored_name_);
      }
      ledger_.hand_over(name);
      drop(companion_name(table_, "old"));
    });
  }

 private:
  bool is_alone() const { return *targets_of_table_ == 1; }

  bool is_owned(const std::optional<StoredTable>& stored) const {
    return stored ? stored->made_by_widen : (is_alone() && table_.other_columns.empty()) || table_.hidden_key;
  }

  void drop(const std::string& table) {
    database_->run("DROP TABLE IF EXISTS " + database_->quote_name(table));
  }

  /// Those that earlier rebuilds left, of this state or of another.
  void drop_other_shadows() {
    ledger_.create();
    for (const std::string& shadow : ledger_.tables_starting(shadow_prefix(table_))) {
      if (shadow == stored_name_ && ledger_.entry_of(writer_)) continue;
      drop(shadow);
      Ledger(*database_, shadow).forget_all();
    }
  }

  void prepare(const StoredTable& stored) {
    layout_ = lay_out(table_, stored, *database_);
    database_->prepare(layout_);
  }

  /// MySQL cannot undo DDL, so after a crash between any two statements this must work again.
  void open_owned(const std::optional<StoredTable>& stored) {
    ledger_.create();
    ledger_.await_commits();
    const auto owner = stored ? std::optional(ledger_.owner().value_or(Ownership{})) : std::nullopt;
    const Claim claim = claim_table(table_.name, owner, writer_);
    if (claim == Claim::Replace && stored) {
      const std::string_view verb = is_as_created(*stored) ? "DELETE FROM" : "DROP TABLE";
      database_->run(fmt::format("{} {}", verb, database_->quote_name(stored_name_)));
    }
    if (claim != Claim::Resume) {
      ledger_.forget_all();
      ledger_.add(writer_);
    }
    if (claim == Claim::Replace) {
      database_->create(declared_columns(), kMadeByWiden);
    } else if (!table_.earlier_names.empty()) {
      reshape(*database_, table_, *stored, writer_);
    }
    prepare(database_->inspect(stored_name_).value());
    delivered_ = ledger_.owner().value().version;
    table_.earlier_names.clear();  // for when it is opened again after an outage
  }

  void open_shared(const std::optional<StoredTable>& stored) {
    if (!stored) {
      claim_table(table_.name, std::nullopt, writer_);
      database_->create(declared_columns(), "");
    } else if (!table_.earlier_names.empty()) {
      require_new_columns(*database_, table_, *stored);
    }
    prepare(stored ? *stored : database_->inspect(stored_name_).value());
    if (!layout_.key.empty()) return;
    ledger_.create();
    ledger_.await_commits();
    if (claim_table(table_.name, ledger_.entry_of(writer_), writer_) != Claim::Resume) ledger_.add(writer_);
    delivered_ = ledger_.entry_of(writer_).value().version;
  }

  Schema declared_columns() const {
    Schema columns = table_.columns;
    columns.insert(columns.end(), table_.other_columns.begin(), table_.other_columns.end());
    return columns;
  }

  /// If so, the table can be emptied, which keeps the indexes and grants that its readers added.
  bool is_as_created(const StoredTable& stored) const {
    const Schema columns = declared_columns();
    if (stored.columns.size() != columns.size() || stored.unique_keys.empty()) return false;
    for (size_t i = 0; i < columns.size(); ++i) {
      const bool in_key = std::ranges::count(table_.key, i) != 0;
      const StoredColumn& column = stored.columns[i];
      if (column.name != columns[i].name || column.type != database_->column_type(columns[i], in_key) ||
          (columns[i].type.nullable && !column.nullable) ||
          in_key != (std::ranges::count(stored.unique_keys.front(), column.name) != 0)) {
        return false;
      }
    }
    return true;
  }

  void refuse_nulls(const Batch& rows) const {
    for (size_t i = 0; rows.rows > 0 && i < layout_.columns.size(); ++i) {
      if (layout_.columns[i].nullable || !rows[i].has_nulls()) continue;
      throw RunError(
          fmt::format("cannot write {}: its column {} takes no NULL, and the query gave one.\n"
                      "  Let the column hold NULL and run again.",
                      table_.name, excerpt(layout_.columns[i].name)));
    }
  }

  void write_by_value(const TargetChanges& step) {
    refuse_nulls(step.written);
    database_->transaction([&] {
      database_->erase_equal(step.deleted);
      database_->erase_equal(step.replaced);
      database_->insert(step.written);
      ledger_.record(writer_, step.version);
    });
  }

  /// Deletes go first, to free the values that they hold in unique indexes.
  void write_by_key(const NetChanges& net, uint64_t version) {
    refuse_nulls(net.written);
    Selection colliding;
    size_t deleted = 0;
    size_t written = 0;
    while (true) {
      const size_t deletes = std::min(net.deleted.rows - deleted, database_->rows_per_transaction());
      const size_t writes = std::min(net.written.rows - written, database_->rows_per_transaction() - deletes);
      const bool is_last = deleted + deletes == net.deleted.rows && written + writes == net.written.rows;
      const size_t earlier_collisions = colliding.size();
      database_->transaction([&] {
        colliding.resize(earlier_collisions);
        if (deletes > 0) database_->erase(slice(net.deleted, deleted, deletes));
        if (writes > 0 && !try_upsert(slice(net.written, written, writes))) {
          colliding.append(upsert_singly(net.written, row_range(written, writes)));
        }
        if (!is_last) return;
        settle_collisions(net.written, colliding);
        if (delivered_) ledger_.record(writer_, version);
      });
      if (is_last) return;
      deleted += deletes;
      written += writes;
    }
  }

  bool try_upsert(const Batch& rows) {
    try {
      database_->upsert(rows);
      return true;
    } catch (const UniqueViolation&) {
      return false;
    }
  }

  /// Returns the rows that collide.
  Selection upsert_singly(const Batch& rows, const Selection& selected) {
    Selection colliding;
    for (const uint32_t row : selected) {
      if (!try_upsert(slice(rows, row, 1))) colliding.push_back(row);
    }
    return colliding;
  }

  /// A value in a second unique index may pass from one row to another, so that the order matters, or
  /// go round in a circle, so that no order works. What still collides then is a true duplicate.
  void settle_collisions(const Batch& rows, Selection colliding) {
    if (colliding.empty()) return;
    if (layout_.writes_whole_rows()) return database_->reinsert(take(rows, colliding));
    for (size_t before = SIZE_MAX; colliding.size() < before;) {
      before = colliding.size();
      std::ranges::reverse(colliding);
      colliding = upsert_singly(rows, colliding);
    }
    if (!colliding.empty()) database_->upsert(take(rows, colliding));
  }

  TargetTable table_;
  std::string stored_name_;
  std::shared_ptr<const std::atomic<size_t>> targets_of_table_;
  std::unique_ptr<Database> database_;
  Ledger ledger_;
  Writer writer_;
  Layout layout_;
  /// The version in the ledger; nothing for a table that has no entry there.
  std::optional<uint64_t> delivered_;
};

}  // namespace

std::unique_ptr<Target> make_target(const TargetTable& table, std::unique_ptr<Database> database,
                                    std::shared_ptr<const std::atomic<size_t>> targets_of_table) {
  return std::make_unique<RelationalTarget>(table, std::move(database), std::move(targets_of_table));
}

}  // namespace widen::relational
