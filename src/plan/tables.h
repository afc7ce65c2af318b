#pragma once

#include <fmt/core.h>

#include <list>
#include <map>

#include "plan/builder.h"
#include "sql/ast.h"

namespace widen::plan {

/// Whether a query is read for its current rows or, under FOR SYSTEM_TIME, for every version.
enum class Reading { Rows, Versions };

/// The refusal to read something for its versions, because it has none.
class NoVersions : public UsageError {
  using UsageError::UsageError;
};

/// The tables and catalogs that the file has declared so far, and the sources made from them.
class Tables {
 public:
  /// A table as declared or as its catalog describes it.
  struct Definition {
    ExternalTable table;
    /// Null for a catalog's table.
    const sql::CreateTable* syntax = nullptr;
    /// Set once a query reads it.
    std::optional<size_t> source;
    std::map<Reading, Relation> relations;
  };

  Tables(Builder& builder, TableResolver& resolver, std::filesystem::path file,
         const std::map<std::string, std::string>& positions)
      : builder_(builder), resolver_(resolver), file_(std::move(file)), positions_(positions) {}

  void add_catalog(const sql::CreateCatalog& catalog);
  void use_catalog(const sql::Name& name);
  Definition& add_table(const sql::CreateTable& syntax);
  bool is_declared(const sql::Path& name) const;

  /// A CREATE TABLE ... AS SELECT * for each table that the statement copies. They last as long as this does.
  std::vector<const sql::CreateTable*> expand(const sql::CopyDatabase& copy);

  /// `other_names` are those of views, to suggest.
  Definition& find(const sql::Path& name, std::vector<std::string> other_names = {});
  /// Asks the server for the columns, unless they are known.
  void describe(Definition& definition);
  Relation read(Definition& definition, Reading reading, const Place& place);

  /// The WATERMARK column of a table that is written, given `rows` with its stored columns. Null if it has
  /// none.
  ExprPtr event_time_of(const Definition& definition, Relation rows) const;

 private:
  std::optional<ExternalTable> in_catalog(const sql::Path& name) const;
  ExternalTable database_named(const sql::Path& name) const;
  ExternalTable bare_table(const sql::Path& name) const;
  size_t add_source(Definition& definition);
  void add_bootstrap(Source& source);
  /// Gives `relation`, whose node starts with the table's columns, the table's attributes and key.
  void add_attributes(const Definition& definition, Relation& relation) const;
  void add_computed_columns(const Definition& definition, Relation& relation) const;
  Relation read_on_demand(const Definition& definition, size_t source, Reading reading, const Place& place);
  Relation read_rows(const Definition& definition, size_t source);
  Relation read_versions(Definition& definition, size_t source, const Place& place);

  Builder& builder_;
  TableResolver& resolver_;
  std::filesystem::path file_;
  const std::map<std::string, std::string>& positions_;
  std::map<std::string, const sql::CreateCatalog*> catalogs_;
  std::optional<sql::Name> current_catalog_;
  std::map<std::string, Definition> definitions_;
  std::list<sql::CreateTable> copies_;
};

/// Declares the options that every source takes. A table may be a source and a target at once.
void declare_source_options(Options& options);

/// The number of the named column. Throws if there is none.
size_t column_named(const Schema& columns, const sql::Name& name, const std::string& table);

template <typename Refusal = UsageError>
void require_key(const ExternalTable& table, const Place& place, std::string_view purpose,
                 std::string_view alternative) {
  if (!table.key.empty()) return;
  throw Refusal(place, fmt::format("{} has no primary key, which {} needs", table.name, purpose),
                fmt::format("Add PRIMARY KEY (...) NOT ENFORCED to the table{}.", alternative));
}

}  // namespace widen::plan
