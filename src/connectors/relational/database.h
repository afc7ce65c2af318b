#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/relational/layout.h"
#include "data/batch.h"
#include "formats/row_collector.h"

namespace widen::relational {

/// The comment by which widen knows a table of its own making.
inline constexpr std::string_view kMadeByWiden = "made by widen";

/// A statement was undone because a row collides with another in a unique index. The transaction goes on.
class UniqueViolation : public RunError {
  using RunError::RunError;
};

/// A column to add, rename or give another type.
struct ColumnChange {
  /// Nothing for a new column.
  std::optional<StoredColumn> from;
  std::string name;
  /// The target's column whose type it gets; nothing if it keeps its own.
  std::optional<size_t> typed_as;
};

/// What differs between SQL databases, for one target table on one connection. Batches have the
/// target's columns. Methods throw Unavailable for what may pass, and RunError for the rest.
class Database {
 public:
  using Rows = std::vector<std::vector<std::optional<std::string>>>;
  enum class Access { Look, Write };

  virtual ~Database() = default;

  /// Throws RunError, with the statement that mends it, if the user could not write these tables.
  virtual void check_grants(const std::vector<std::string>& /*tables*/) {}
  /// Drops any earlier connection.
  virtual void connect(Access access) = 0;
  virtual Rows run(const std::string& statement) = 0;
  /// May run `work` several times, undoing all but the last.
  virtual void transaction(const std::function<void()>& work) = 0;
  virtual size_t rows_per_transaction() const = 0;

  virtual std::string quote_name(std::string_view name) const = 0;
  virtual std::string quote_text(std::string_view text) const = 0;
  /// An operator that compares two values, and takes NULL for a value like any other.
  virtual std::string_view null_safe_equals() const = 0;
  /// A column type whose values compare as the names of tables do.
  virtual std::string table_name_type() = 0;

  /// Nothing if there is no such table. Throws if it is of a kind that cannot be written safely.
  virtual std::optional<StoredTable> inspect(const std::string& table) = 0;
  /// The type of the column that create() makes for `column`, as inspect() will report it.
  virtual std::string column_type(const Field& column, bool in_key) const = 0;
  /// Makes the table, with its key, unless it exists.
  virtual void create(const std::vector<Field>& columns, std::string_view comment) = 0;
  /// Whether `stored` takes every value of the target's column of that number as it is.
  virtual bool can_hold(const StoredColumn& stored, size_t column) const = 0;
  /// For a user to run. New names are taken all at once, so columns may swap them.
  virtual std::vector<std::string> alter_statements(std::span<const ColumnChange> changes) const = 0;
  /// Makes all of the changes or none.
  virtual void alter(std::span<const ColumnChange> changes) = 0;
  /// In one step for readers, `fresh` takes the name of the table `name`, if any, and the indexes that its
  /// readers added. The old table is dropped, or left as companion_name("old").
  virtual void replace_table(const std::string& name, const std::string& fresh) = 0;

  /// Must come before the methods below. Throws if a column would change the values written to it.
  virtual void prepare(const Layout& layout) = 0;

  /// All rows as of one moment, without holding up a writer.
  virtual void read(RowCollector& rows) = 0;

  /// By key; a key that is absent is no error.
  virtual void erase(const Batch& rows) = 0;
  virtual void upsert(const Batch& rows) = 0;
  /// Deletes the rows of these keys and inserts them anew, with no effect on other tables.
  virtual void reinsert(const Batch& rows) = 0;

  /// For a layout without a key: deletes one equal row for each, and adds rows.
  virtual void erase_equal(const Batch& rows) = 0;
  virtual void insert(const Batch& rows) = 0;
};

/// For Database::replace_table().
void report_lost_index(const std::string& table, const std::string& index, const RunError& cause);

}  // namespace widen::relational
