#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/field_names.h"
#include "formats/schema/table_shape.h"
#include "formats/table_filter.h"
#include "plan/limits.h"
#include "plan/table.h"

namespace widen {

namespace mysql {
struct Alteration;
}

/// The columns of a table that declares none, as a changelog tells them.
///
/// Messages of several shards and partitions come in no common order, so none is read by "the" schema. Each
/// shard has its eras, an era has a layout that ties field names to columns, and a message is read by the
/// layout that has its names. The table has the columns of all the shards' latest layouts.
class TableHistory {
 public:
  /// How to read the messages of one layout. Both lists have an entry for each of the table's columns.
  struct Reading {
    FieldList fields;
    /// One row for a column that those messages lack, unless that is NULL.
    std::vector<ColumnPtr> fills;
  };

  /// `text` is from text(), or empty. Throws RunError if it cannot be read.
  TableHistory(const Options& options, const Format& format, const std::string& text);

  std::string text() const;
  bool empty() const { return layouts_.empty(); }
  /// If not, a column is only ever dropped by rows that lack it.
  bool has_statements() const { return has_statements_; }

  /// Sets the columns, their origins and the key.
  void describe(ExternalTable& table) const;
  /// Whether describe() would give the columns that `table` has.
  bool describes(const ExternalTable& table) const;
  const std::vector<size_t>& key() const { return key_; }
  /// A needed column in which earlier rows may differ from the source, unless the user has accepted that.
  std::optional<UsageError> doubt_about(const SourceTable& table) const;

  /// The layouts that have these names.
  std::vector<size_t> layouts_of(const TableShape& shape) const;
  /// Whether the layout's columns hold these types.
  bool holds(size_t layout, const TableShape& shape) const;
  /// Which of `layouts` a message has. Nothing if it is news.
  std::optional<size_t> layout_at(std::string_view shard, const Moment& moment,
                                  const std::vector<size_t>& layouts) const;
  bool knows(std::string_view shard) const { return shards_.contains(shard); }
  Reading reading(size_t layout, const ExternalTable& table) const;

  /// Takes in a message with rows. Throws Malformed, and is then not to be used again.
  void learn(const std::string& shard, const Moment& moment, const TableShape& shape);
  /// Takes in DDL. One that came before changes nothing.
  void follow(const std::string& sql, const std::string& database, const Moment& moment);

  /// The plan has the columns now, so later rows may have values in them.
  void settle();
  /// True once after rows turned out to have been read wrongly.
  bool take_staleness() { return std::exchange(is_stale_, false); }

 private:
  struct KnownColumn : ColumnShape {
    std::string id;
    /// No row has been read since it was added.
    bool is_fresh = true;
    /// Why earlier rows may differ from the source in it.
    std::string doubt;
  };
  /// Numbers in `columns_`, by field name.
  using Layout = std::map<std::string, size_t>;
  struct Era {
    Moment since;
    size_t layout = 0;
    /// A hash of the statement that began it, or 0.
    uint64_t statement = 0;
  };

  void read(const std::string& text);
  std::vector<size_t> shown_columns() const;
  const KnownColumn* column_of(const ExternalTable& table, size_t column) const;
  static ColumnPtr fill_of(const KnownColumn& column, const Type& type);
  const Era* era_at(const std::string& shard, const Moment& moment) const;
  void add_era(const std::string& shard, Era era, const Layout& layout);

  /// The one of `layouts` that any shard last took on before that moment.
  size_t layout_of_others(const Moment& moment, const std::vector<size_t>& layouts) const;
  Layout infer(const std::string& shard, const Moment& moment, const TableShape& shape);
  /// The shown column of this name, if the shard has not had it before.
  std::optional<size_t> column_to_join(const std::string& name, const std::string& shard,
                                       const Moment& moment) const;
  size_t add_column(const ColumnShape& shape);
  static void set_default(KnownColumn& column, const ColumnDefault& value);
  static void widen(KnownColumn& column, const Type& type);
  void set_key(const std::vector<std::string>& names, const Layout& layout);

  void alter(const std::string& shard, const Era& era, const mysql::Alteration& alteration);
  bool alter_layout(size_t base, const std::string& shard, const Era& era,
                    const mysql::Alteration& alteration);
  size_t add_by_statement(const ColumnShape& shape, const std::string& shard, const Moment& moment);

  TableFilter filter_;
  bool has_statements_;
  Renames renames_;
  std::vector<std::string> accepted_;

  /// All that there ever were.
  std::vector<KnownColumn> columns_;
  std::vector<size_t> key_;
  std::vector<Layout> layouts_;
  /// Each shard's eras, in their order.
  std::map<std::string, std::vector<Era>, std::less<>> shards_;
  /// The statements that have altered the copy of a table, which gh-ost or pt-osc has yet to swap in.
  std::map<std::string, std::vector<std::string>> drafts_;
  bool is_stale_ = false;
};

}  // namespace widen
