#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/relational/layout.h"
#include "data/batch.h"

namespace widen::relational {

/// The comment by which widen knows a table of its own making.
inline constexpr std::string_view kMadeByWiden = "made by widen";

/// A statement was undone because a row collides with another in a unique index. The transaction goes on.
class UniqueViolation : public RunError {
  using RunError::RunError;
};

/// What differs between SQL databases, for one target table on one connection. Batches have the
/// target's columns. Methods throw Unavailable for what may pass, and RunError for the rest.
class Database {
 public:
  using Rows = std::vector<std::vector<std::optional<std::string>>>;
  enum class Access { Look, Write };

  virtual ~Database() = default;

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
  /// Must come before the methods below. Throws if a column would change the values written to it.
  virtual void prepare(const Layout& layout) = 0;

  /// By key; a key that is absent is no error.
  virtual void erase(const Batch& rows) = 0;
  virtual void upsert(const Batch& rows) = 0;
  /// Deletes the rows of these keys and inserts them anew, with no effect on other tables.
  virtual void reinsert(const Batch& rows) = 0;

  /// For a layout without a key: deletes one equal row for each, and adds rows.
  virtual void erase_equal(const Batch& rows) = 0;
  virtual void insert(const Batch& rows) = 0;
};

}  // namespace widen::relational
