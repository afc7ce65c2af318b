#include "formats/mysql/statement.h"

#include <map>
#include <utility>

#include "formats/mysql/column_syntax.h"

namespace widen::mysql {
namespace {

using enum Effect::Kind;

class Parser {
 public:
  Parser(Tokens tokens, const std::string& database) : in_(std::move(tokens)), database_(database) {}

  std::vector<Effect> statement() && {
    if (in_.accept("SET STATEMENT")) {
      while (!in_.done() && !in_.accept("FOR")) in_.skip();
    }
    if (in_.accept("TRUNCATE")) {
      in_.accept("TABLE");
      add(Truncate, table_name());
    } else if (in_.accept("ALTER")) {
      alter();
    } else if (in_.accept("CREATE")) {
      create();
    } else if (in_.accept("DROP")) {
      drop();
    } else if (in_.accept_any({"RENAME TABLE", "RENAME TABLES"})) {
      rename();
    } else if (in_.accept_any({"INSERT", "REPLACE"})) {
      while (in_.accept_any({"LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO"})) continue;
      add(Write, table_name());
    } else if (in_.at_any({"UPDATE", "DELETE", "LOAD", "WITH", "SELECT", "DO", "CALL"})) {
      write_to_any_table();
    }
    return std::move(effects_);
  }

 private:
  Effect& add(Effect::Kind kind, const TableName& table) {
    return effects_.emplace_back(Effect{kind, table});
  }

  TableName table_name() { return table_name(database_); }
  TableName table_name(const std::string& database) {
    std::string first = in_.name();
    return in_.accept(".") ? TableName{first, in_.name()} : TableName{database, first};
  }

  void skip_item() {
    while (!in_.at_item_end()) in_.skip();
  }
  void skip_wait() {
    if (in_.accept("WAIT")) in_.skip();
    in_.accept("NOWAIT");
  }

  void write_to_any_table() {
    // The tables come right after these words, or after a comma or a parenthesis.
    std::map<std::string, TableName> by_database;
    while (!in_.done()) {
      const bool table_follows = in_.accept_any(
          {"UPDATE", "FROM", "JOIN", "STRAIGHT_JOIN", "USING", "TABLE", "SELECT", "DO", "CALL", ",", "("});
      if (!table_follows) {
        in_.name();
        continue;
      }
      while (in_.accept_any({"LOW_PRIORITY", "IGNORE", "("})) continue;
      const TableName table = table_name();
      by_database.emplace(table.database, table);
    }
    for (const auto& [database, table] : by_database) add(Write, table);
  }

  void create() {
    const bool replaces = in_.accept("OR REPLACE");
    if (replaces && in_.accept_any({"DATABASE", "SCHEMA"})) add(DropDatabase, {in_.name()});
    if (in_.accept("UNIQUE INDEX")) return create_index();
    if (!in_.accept("TABLE")) return;
    const bool is_conditional = in_.accept("IF NOT EXISTS");
    const TableName table = table_name();
    if (replaces) add(Drop, table);
    const size_t created = effects_.size();
    add(Create, table).is_conditional = is_conditional;
    if (in_.accept_any({"LIKE", "( LIKE"})) {
      effects_[created].other = table_name();
      return;
    }
    if (in_.at("(")) definitions(table);
    while (!in_.done()) {
      if (in_.at_any({"SELECT", "VERSIONING"})) add(Unreadable, table);
      table_option(table);
    }
    effects_[created].alteration = std::move(alteration_);
    // The table may have been there, with other foreign keys.
    for (Effect& effect : effects_) {
      if (is_conditional && effect.kind == AddForeignKey) effect.kind = MayAddForeignKey;
    }
  }

  void create_index() {
    in_.accept("IF NOT EXISTS");
    const std::string name = in_.name();
    if (in_.accept("USING")) in_.skip();
    if (!in_.accept("ON")) return;
    const TableName table = table_name();
    unique_key(name);
    add(Alter, table).alteration = std::move(alteration_);
  }

  void drop() {
    if (in_.accept_any({"DATABASE", "SCHEMA"})) {
      add(DropDatabase, {existing_name()});
    } else if (in_.accept_any({"TABLE", "TABLES"})) {
      in_.accept("IF EXISTS");
      do {
        add(Drop, table_name());
      } while (in_.accept(","));
    } else if (in_.accept("INDEX")) {
      const std::string index = existing_name();
      in_.accept("ON");
      add(Alter, table_name()).alteration.renamed_keys = {{index, ""}};
    }
  }

  void rename() {
    in_.accept("IF EXISTS");
    do {
      Effect& effect = add(Rename, table_name());
      skip_wait();
      in_.accept("TO");
      effect.other = table_name();
    } while (in_.accept(","));
  }

  void alter() {
    in_.accept("ONLINE");
    const bool drops_duplicates = in_.accept("IGNORE");
    if (!in_.accept("TABLE")) return;
    in_.accept("IF EXISTS");
    const TableName table = table_name();
    skip_wait();
    if (drops_duplicates) add(ChangeRows, table);
    const size_t altered = effects_.size();
    add(Alter, table);
    while (!in_.done()) {
      alteration(table);
      skip_item();
      in_.skip();
    }
    effects_[altered].alteration = std::move(alteration_);
    if (new_name_) add(Rename, table).other = *new_name_;
  }

  void alteration(const TableName& table) {
    if (in_.accept_any({"ADD PARTITION", "ANALYZE", "CHECK", "COALESCE", "OPTIMIZE", "REBUILD", "REMOVE",
                        "REORGANIZE", "REPAIR", "ORDER BY"})) {
      while (!in_.done()) in_.skip();  // their commas separate partitions or columns
    } else if (in_.accept_any({"DROP PARTITION", "TRUNCATE PARTITION", "DISCARD", "IMPORT"})) {
      add(ChangeRows, table);
      while (!in_.done()) in_.skip();
    } else if (in_.accept("ADD")) {
      addition(table);
    } else if (in_.accept("DROP")) {
      removal(table);
    } else if (in_.at_any({"MODIFY", "CHANGE"})) {
      const bool renames = same_word(in_.name(), "CHANGE");
      in_.accept("COLUMN");
      ColumnEdit edit = existing_column();
      edit.new_name = renames ? in_.name() : edit.name;
      column(table, std::move(edit));
    } else if (in_.accept("ALTER")) {
      default_change();
    } else if (in_.accept("RENAME")) {
      renaming();
    } else if (in_.accept("CONVERT TABLE")) {
      add(ChangeRows, table);
      add(Drop, table_name());
    } else if (in_.accept_any({"EXCHANGE PARTITION", "CONVERT PARTITION"})) {
      in_.skip();
      add(ChangeRows, table);
      const bool exchanges = in_.accept("WITH TABLE");
      in_.accept("TO TABLE");
      add(exchanges ? ChangeRows : Unreadable, table_name());
    } else if (const bool converts = in_.accept("CONVERT TO"); converts || at_table_option()) {
      alteration_.converts = alteration_.converts || converts;
      while (!in_.at_item_end()) table_option(table);
    } else {
      add(Unreadable, table);
    }
  }

  void table_option(const TableName& table) {
    if (in_.accept_any({"CHARACTER SET", "CHARSET"})) {
      alteration_.charset = read_charset(in_);
    } else if (in_.accept("COLLATE")) {
      alteration_.collation = read_charset(in_);
    } else if (in_.accept("ENGINE")) {
      in_.accept("=");
      if (same_word(in_.name(), "BLACKHOLE")) add(ChangeRows, table);
    } else {
      in_.skip();
    }
  }

  bool at_table_option() const {
    return in_.at_any({"ALGORITHM",
                       "LOCK",
                       "FORCE",
                       "ENABLE",
                       "DISABLE",
                       "PARTITION",
                       "WITH",
                       "WITHOUT",
                       "COMMENT",
                       "ENGINE",
                       "AUTO_INCREMENT",
                       "DEFAULT",
                       "CHARACTER",
                       "CHARSET",
                       "COLLATE",
                       "ROW_FORMAT",
                       "KEY_BLOCK_SIZE",
                       "COMPRESSION",
                       "ENCRYPTION",
                       "TABLESPACE",
                       "CHECKSUM",
                       "MAX_ROWS",
                       "MIN_ROWS",
                       "AVG_ROW_LENGTH",
                       "PACK_KEYS",
                       "DELAY_KEY_WRITE",
                       "STATS_PERSISTENT",
                       "STATS_AUTO_RECALC",
                       "STATS_SAMPLE_PAGES",
                       "AUTOEXTEND_SIZE",
                       "SECONDARY_ENGINE",
                       "SECONDARY_LOAD",
                       "SECONDARY_UNLOAD",
                       "PAGE_COMPRESSED",
                       "ENCRYPTED"});
  }

  void addition(const TableName& table) {
    if (in_.accept("SYSTEM VERSIONING")) {
      add(Unreadable, table);
      return;
    }
    in_.accept("COLUMN");
    const bool is_conditional = in_.accept("IF NOT EXISTS");
    in_.at("(") ? definitions(table, is_conditional) : definition(table, is_conditional);
  }

  void definitions(const TableName& table, bool is_conditional = false) {
    in_.accept("(");
    do {
      definition(table, is_conditional);
      skip_item();
    } while (in_.accept(","));
    in_.accept(")");
  }

  /// Of a column, an index or a constraint.
  void definition(const TableName& table, bool is_conditional) {
    std::string constraint;
    if (in_.accept("CONSTRAINT")) {
      in_.accept("IF NOT EXISTS");
      if (!in_.at_any({"FOREIGN", "PRIMARY", "UNIQUE", "CHECK"})) constraint = in_.name();
    }
    if (in_.accept("FOREIGN KEY")) {
      in_.accept("IF NOT EXISTS");
      if (!in_.at("(")) in_.skip();
      const std::vector<std::string> columns = in_.list();
      if (in_.accept("REFERENCES")) references({constraint, table, columns});
    } else if (in_.accept("PRIMARY KEY")) {
      unique_key("PRIMARY");
    } else if (in_.accept("UNIQUE")) {
      in_.accept_any({"INDEX", "KEY"});
      in_.accept("IF NOT EXISTS");
      unique_key(in_.at_any({"(", "USING"}) ? constraint : in_.name());
    } else if (!in_.accept("PERIOD FOR") && !in_.at_any({"INDEX", "KEY", "FULLTEXT", "SPATIAL", "CHECK"})) {
      column(table, {.new_name = in_.name(), .is_conditional = is_conditional});
    }
  }

  void unique_key(const std::string& name) {
    while (!in_.at_item_end() && !in_.at("(")) in_.skip();
    if (!in_.accept("(")) return;
    StatedKey key{name};
    do {
      auto& part = key.parts.emplace_back(in_.at("(") ? "" : in_.name(), false);
      for (; !in_.at_item_end(); in_.skip()) part.second = in_.at("DESC");
    } while (in_.accept(","));
    in_.accept(")");
    alteration_.added_keys.push_back(std::move(key));
  }

  void references(ForeignKey key) {
    key.parent = table_name(key.child.database);
    key.referenced = in_.list();
    while (!in_.at_item_end()) {
      if (in_.accept("ON DELETE")) {
        key.on_delete = action();
      } else if (in_.accept("ON UPDATE")) {
        key.on_update = action();
      } else {
        in_.skip();
      }
    }
    add(AddForeignKey, key.child).foreign_key = key;
  }

  ForeignKey::Action action() {
    if (in_.accept("CASCADE")) return ForeignKey::Action::Cascade;
    return in_.accept("SET NULL") ? ForeignKey::Action::SetNull : ForeignKey::Action::None;
  }

  void column(const TableName& table, ColumnEdit edit) {
    const bool is_serial = in_.at("SERIAL");
    ColumnDefinition column = read_type(in_);
    // What a bare TIMESTAMP gets depends on a setting of the session.
    bool is_computed = is_serial || column.kind == ValueKind::Timestamp;
    column.nullable = !is_serial;
    while (!in_.at_item_end()) {
      if (in_.accept("FIRST")) {
        edit.after = "";
      } else if (in_.accept("AFTER")) {
        edit.after = in_.name();
      } else if (in_.accept_any({"CHARACTER SET", "CHAR SET", "CHARSET"})) {
        column.charset = read_charset(in_);
      } else if (in_.accept("COLLATE")) {
        column.collation = read_charset(in_);
      } else if (in_.accept("BINARY")) {
        column.collation = "bin";
      } else if (in_.accept("NOT NULL")) {
        column.nullable = false;
      } else if (in_.accept("NULL")) {
        is_computed = is_computed && column.kind != ValueKind::Timestamp;
      } else if (in_.accept_any({"AUTO_INCREMENT", "SERIAL DEFAULT VALUE"})) {
        is_computed = true;
        column.nullable = false;
      } else if (in_.accept("DEFAULT")) {
        column.default_value = read_default(in_);
      } else if (in_.accept("AS")) {
        column.expression = expression();
      } else if (in_.accept_any({"PRIMARY KEY", "KEY"})) {
        alteration_.added_keys.push_back({"PRIMARY", {{edit.new_name, false}}});
      } else if (in_.accept_any({"UNIQUE KEY", "UNIQUE"})) {
        alteration_.added_keys.push_back({"", {{edit.new_name, false}}});
      } else if (in_.accept("REFERENCES")) {
        add(MayAddForeignKey, table);
      } else if (in_.accept_any({"ASCII", "UNICODE", "BYTE"})) {
        add(Unreadable, table);
      } else if (!in_.accept_any({"SET NULL", "SET DEFAULT", "COLUMN_FORMAT DEFAULT", "STORAGE DEFAULT"})) {
        in_.skip();
      }
    }
    if (is_computed || !column.expression.empty()) column.default_value = {Default::Kind::Unknown};
    edit.definition = std::move(column);
    alteration_.columns.push_back(std::move(edit));
  }

  /// Each token of a parenthesis in backticks, so that the columns in it can be found.
  std::string expression() {
    std::string text;
    int depth = 0;
    do {
      depth += in_.at("(") ? 1 : in_.at(")") ? -1 : 0;
      text += quote_name(in_.name()) + " ";
    } while (depth > 0 && !in_.done());
    return text;
  }

  void default_change() {
    if (in_.at_any({"INDEX", "KEY", "CHECK", "CONSTRAINT"})) return;
    in_.accept("COLUMN");
    ColumnEdit edit = existing_column();
    edit.new_name = edit.name;
    if (in_.accept("SET DEFAULT")) edit.new_default = read_default(in_);
    if (in_.accept("DROP DEFAULT")) edit.new_default.emplace();
    if (edit.new_default) alteration_.columns.push_back(std::move(edit));
  }

  void removal(const TableName& table) {
    if (in_.accept("PRIMARY KEY")) {
      alteration_.renamed_keys.emplace_back("PRIMARY", "");
    } else if (in_.accept("SYSTEM VERSIONING")) {
      add(Unreadable, table);
    } else if (in_.accept_any({"INDEX", "KEY"})) {
      alteration_.renamed_keys.emplace_back(existing_name(), "");
    } else if (in_.accept("FOREIGN KEY")) {
      add(DropForeignKey, table).foreign_key.name = existing_name();
    } else if (in_.accept("CONSTRAINT")) {
      const std::string name = existing_name();
      alteration_.renamed_keys.emplace_back(name, "");
      add(DropForeignKey, table).foreign_key.name = name;
    } else if (!in_.at("CHECK") && !in_.accept("PERIOD FOR")) {
      in_.accept("COLUMN");
      alteration_.columns.push_back(existing_column());
    }
  }

  std::string existing_name() { return existing_column().name; }

  ColumnEdit existing_column() {
    const bool is_conditional = in_.accept("IF EXISTS");
    return {.name = in_.name(), .is_conditional = is_conditional};
  }

  void renaming() {
    if (in_.accept("COLUMN")) {
      ColumnEdit& edit = alteration_.columns.emplace_back(existing_column());
      in_.accept("TO");
      edit.new_name = in_.name();
    } else if (in_.accept_any({"INDEX", "KEY"})) {
      const std::string name = existing_name();
      in_.accept("TO");
      alteration_.renamed_keys.emplace_back(name, in_.name());
    } else {
      in_.accept_any({"TO", "AS", "="});
      new_name_ = table_name();
    }
  }

  Tokens in_;
  std::string database_;
  std::vector<Effect> effects_;
  Alteration alteration_;
  std::optional<TableName> new_name_;
};

}  // namespace

std::vector<Effect> effects_of(Tokens statement, const std::string& default_database) {
  return Parser(std::move(statement), default_database).statement();
}

}  // namespace widen::mysql
