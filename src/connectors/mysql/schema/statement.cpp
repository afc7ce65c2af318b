#include "connectors/mysql/schema/statement.h"

#include <absl/strings/ascii.h>

#include <map>
#include <utility>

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
    if (!in_.accept("TABLE") || in_.accept("IF NOT EXISTS")) return;
    const TableName table = table_name();
    if (replaces) add(Replace, table);
    if (in_.at("(")) definitions(table, /*adds_columns=*/false);
  }

  void drop() {
    if (in_.accept_any({"DATABASE", "SCHEMA"})) {
      in_.accept("IF EXISTS");
      add(DropDatabase, {in_.name()});
    } else if (in_.accept_any({"TABLE", "TABLES"})) {
      in_.accept("IF EXISTS");
      do {
        add(Replace, table_name());
      } while (in_.accept(","));
    } else if (in_.accept("INDEX")) {
      in_.accept("IF EXISTS");
      const std::string index = in_.name();
      in_.accept("ON");
      add(DropIndex, table_name()).name = index;
    }
  }

  void rename() {
    in_.accept("IF EXISTS");
    do {
      Effect& effect = add(Rename, table_name());
      skip_wait();
      in_.accept("TO");
      effect.new_table = table_name();
    } while (in_.accept(","));
  }

  void alter() {
    in_.accept("ONLINE");
    const bool drops_duplicates = in_.accept("IGNORE");
    if (!in_.accept("TABLE")) return;
    in_.accept("IF EXISTS");
    const TableName table = table_name();
    skip_wait();
    if (drops_duplicates) add(Replace, table);
    while (!in_.done()) {
      alteration(table);
      skip_item();
      in_.skip();
    }
  }

  void alteration(const TableName& table) {
    if (in_.accept_any({"ADD PARTITION", "ANALYZE", "CHECK", "COALESCE", "OPTIMIZE", "REBUILD", "REMOVE",
                        "REORGANIZE", "REPAIR", "ORDER BY"})) {
      while (!in_.done()) in_.skip();  // their commas separate partitions or columns
    } else if (in_.accept("ADD")) {
      addition(table);
    } else if (in_.accept("DROP")) {
      removal(table);
    } else if (in_.at_any({"MODIFY", "CHANGE"})) {
      const bool renames = same_word(in_.name(), "CHANGE");
      in_.accept("COLUMN");
      in_.accept("IF EXISTS");
      const std::string name = in_.name();
      column(table, name, renames ? in_.name() : name);
    } else if (in_.accept("RENAME")) {
      renaming(table);
    } else if (in_.accept("CONVERT TABLE")) {
      add(Replace, table);
      add(Replace, table_name());
    } else if (in_.accept("EXCHANGE PARTITION")) {
      in_.skip();
      in_.accept("WITH TABLE");
      add(Replace, table);
      add(Replace, table_name());
    } else if (!at_harmless_alteration()) {
      add(Replace, table);
    }
  }

  bool at_harmless_alteration() const {
    if (in_.at_any({"ALTER",
                    "ALGORITHM",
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
                    "ENCRYPTED"})) {
      Tokens ahead = in_;
      if (!ahead.accept("ENGINE")) return true;
      ahead.accept("=");
      return !same_word(ahead.name(), "BLACKHOLE");
    }
    return false;
  }

  void addition(const TableName& table) {
    if (in_.at("SYSTEM") && in_.accept("SYSTEM VERSIONING")) {
      add(Replace, table);
      return;
    }
    in_.accept("COLUMN");
    in_.accept("IF NOT EXISTS");
    in_.at("(") ? definitions(table, /*adds_columns=*/true) : definition(table, /*adds_columns=*/true);
  }

  void definitions(const TableName& table, bool adds_columns) {
    in_.accept("(");
    do {
      definition(table, adds_columns);
      skip_item();
    } while (in_.accept(","));
    in_.accept(")");
  }

  /// Of a column, an index or a constraint.
  void definition(const TableName& table, bool adds_columns) {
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
    } else if (adds_columns && !in_.accept("PERIOD FOR") &&
               !in_.at_any({"INDEX", "KEY", "PRIMARY", "UNIQUE", "FULLTEXT", "SPATIAL", "CHECK"})) {
      column(table, "", in_.name());
    }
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

  void column(const TableName& table, const std::string& name, const std::string& new_name) {
    Effect& effect = add(EditColumn, table);
    effect.name = name;
    effect.new_name = new_name;
    effect.type = type_words(in_);
    while (!in_.at_item_end()) {
      if (in_.accept("FIRST")) {
        effect.after = "";
      } else if (in_.accept("AFTER")) {
        effect.after = in_.name();
      } else if (in_.accept_any({"CHARACTER SET", "CHARSET", "COLLATE"})) {
        effect.charset = absl::AsciiStrToLower(in_.name());
      } else if (in_.accept("AS")) {
        effect.type.emplace_back("generated");  // its values may change
      } else {
        in_.skip();
      }
    }
  }

  void removal(const TableName& table) {
    if (in_.accept("PRIMARY KEY")) {
      add(DropIndex, table).name = "PRIMARY";
    } else if (in_.accept_any({"PARTITION", "SYSTEM VERSIONING"})) {
      add(Replace, table);
    } else if (in_.accept_any({"INDEX", "KEY"})) {
      add(DropIndex, table).name = existing_name();
    } else if (in_.accept("FOREIGN KEY")) {
      add(DropForeignKey, table).name = existing_name();
    } else if (in_.accept("CONSTRAINT")) {
      const std::string name = existing_name();
      add(DropIndex, table).name = name;
      add(DropForeignKey, table).name = name;
    } else if (!in_.at("CHECK") && !in_.accept("PERIOD FOR")) {
      in_.accept("COLUMN");
      add(EditColumn, table).name = existing_name();
    }
  }

  std::string existing_name() {
    in_.accept("IF EXISTS");
    return in_.name();
  }

  void renaming(const TableName& table) {
    if (in_.accept("COLUMN")) {
      Effect& effect = add(EditColumn, table);
      effect.name = existing_name();
      in_.accept("TO");
      effect.new_name = in_.name();
    } else if (in_.accept_any({"INDEX", "KEY"})) {
      add(DropIndex, table).name = existing_name();
    } else {
      in_.accept_any({"TO", "AS", "="});
      add(Rename, table).new_table = table_name();
    }
  }

  Tokens in_;
  std::string database_;
  std::vector<Effect> effects_;
};

}  // namespace

std::vector<Effect> effects_of(Tokens statement, const std::string& default_database) {
  return Parser(std::move(statement), default_database).statement();
}

std::vector<std::string> type_words(Tokens& tokens) {
  static const std::map<std::string, std::string> synonyms = {{"integer", "int"},
                                                              {"bool", "tinyint"},
                                                              {"boolean", "tinyint"},
                                                              {"numeric", "decimal"},
                                                              {"dec", "decimal"}};
  std::string name = absl::AsciiStrToLower(tokens.name());
  if (const auto found = synonyms.find(name); found != synonyms.end()) name = found->second;
  tokens.accept("PRECISION");
  std::vector<std::string> words = tokens.list();
  if (name.ends_with("int") || name == "year") words.clear();
  if (name == "decimal" && words.empty()) words.emplace_back("10");
  if (!words.empty() && words.back() == "0" && name != "enum" && name != "set") words.pop_back();
  words.push_back(name);
  if (tokens.accept_any({"UNSIGNED", "ZEROFILL"})) words.emplace_back("unsigned");
  return words;
}

}  // namespace widen::mysql
