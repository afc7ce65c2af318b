#include "connectors/mysql/init/snowflake.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "connectors/mysql/connector.h"
#include "connectors/mysql/source/server.h"
#include "connectors/mysql/source/settings.h"

namespace widen::mysql {
namespace {

/// Each join costs memory for every fact, and nobody reads a longer query.
constexpr size_t kMostJoins = 32;

using Names = std::vector<std::string>;

Names names_of(const TableDefinition& table, const UniqueKey& key) {
  Names names;
  for (const UniqueKey::Part& part : key.parts) names.push_back(table.columns[part.column].name);
  return names;
}

bool has_name(const Names& names, const std::string& name) {
  return std::ranges::any_of(names, [&](const std::string& other) { return same_word(other, name); });
}

/// The tables that a column may refer to, likeliest first: billing_city_id gives billing_city, then city.
Names tables_named_by(const std::string& column) {
  std::string stem = absl::AsciiStrToLower(column);
  if (!stem.ends_with("_id") || stem == "_id") return {};
  stem.resize(stem.size() - 3);
  Names names;
  for (size_t start = 0; start < stem.size(); start = std::min(stem.find('_', start), stem.size()) + 1) {
    const std::string noun = stem.substr(start);
    for (const char* prefix : {"", "dim_", "t_", "tbl_"}) {
      for (const std::string& name : {noun, noun + "s", noun + "es", noun.substr(0, noun.size() - 1) + "ies"})
        names.push_back(prefix + name);
    }
  }
  return names;
}

class Walk {
 public:
  explicit Walk(const Endpoint& endpoint) : server_(endpoint) {}

  Snowflake from(const TableName& facts) {
    found_.members.push_back({table(facts)});
    depths_ = {0};
    for (size_t i = 0; i < found_.members.size(); ++i) {
      if (!refers_to_itself(i)) follow_all(i);
    }
    return std::move(found_);
  }

 private:
  const TableDefinition& table(const TableName& name) {
    if (!tables_.contains(name)) tables_[name] = load_table(server_.connection(), name);
    return tables_[name];
  }

  bool refers_to_itself(size_t member) const {
    return member > 0 &&
           found_.members[member].table.name == found_.members[found_.members[member].referrer].table.name;
  }

  void follow_all(size_t member) {
    const TableDefinition& child = table(found_.members[member].table.name);
    const std::vector<ForeignKey> keys = server_.foreign_keys(child.name);
    for (const ColumnDefinition& column : child.columns) {
      for (const ForeignKey& key : keys) {
        if (same_word(key.columns[0], column.name)) follow(member, key, false);
      }
      if (std::ranges::any_of(keys,
                              [&](const ForeignKey& key) { return has_name(key.columns, column.name); }))
        continue;
      if (const std::optional<ForeignKey> key = guess(child, column)) follow(member, *key, true);
    }
  }

  std::optional<ForeignKey> guess(const TableDefinition& child, const ColumnDefinition& column) {
    const std::string& database = child.name.database;
    if (!listed_.contains(database)) listed_[database] = list_tables(server_.connection(), database);
    for (const std::string& name : tables_named_by(column.name)) {
      const auto listed = std::ranges::find_if(listed_[database], [&](const ListedTable& other) {
        return other.type == "BASE TABLE" && same_word(other.name.table, name);
      });
      if (listed == listed_[database].end()) continue;
      const TableDefinition& parent = table(listed->name);
      if (parent.keys.empty() || parent.keys[0].parts.size() != 1) continue;
      const ColumnDefinition& key = parent.columns[parent.keys[0].parts[0].column];
      if (parent.name == child.name && key.name == column.name) return std::nullopt;
      if (key.kind == column.kind) return ForeignKey{"", child.name, {column.name}, parent.name, {key.name}};
    }
    return std::nullopt;
  }

  void follow(size_t referrer, const ForeignKey& key, bool is_guessed) {
    const TableDefinition& parent = table(key.parent);
    const auto unique = std::ranges::find_if(parent.keys, [&](const UniqueKey& candidate) {
      return std::ranges::all_of(names_of(parent, candidate),
                                 [&](const std::string& name) { return has_name(key.referenced, name); });
    });
    const size_t depth = depths_[referrer] + 1;
    bool is_nearer = false;
    for (size_t i = 0; i < found_.members.size(); ++i)
      is_nearer = is_nearer || (found_.members[i].table.name == parent.name && depths_[i] < depth);

    const char* obstacle = parent.columns.empty()        ? "it is missing, or the user may not read it"
                           : unique == parent.keys.end() ? "no unique key of NOT NULL columns is referred to"
                           : is_nearer && key.parent != key.child ? "a shorter way leads there"
                           : found_.members.size() > kMostJoins   ? "there are enough joins"
                                                                  : nullptr;
    if (obstacle == nullptr) {
      found_.members.push_back(
          {parent, referrer, key.columns, key.referenced, unique == parent.keys.begin(), is_guessed});
      depths_.push_back(depth);
      return;
    }
    const std::string note = fmt::format("{} from {} ({}): {}", key.parent.table, key.child.table,
                                         absl::StrJoin(key.columns, ", "), obstacle);
    if (std::ranges::count(found_.left_out, note) == 0) found_.left_out.push_back(note);
  }

  Server server_;
  std::map<TableName, TableDefinition> tables_;
  std::map<std::string, std::vector<ListedTable>> listed_;
  Snowflake found_;
  /// For each member, how many joins lead to it.
  std::vector<size_t> depths_;
};

}  // namespace

Snowflake find_snowflake(ExternalTable facts) {
  make_connector()->describe(facts);  // refuses what a run would refuse, in the same words
  const Settings settings = read_settings(facts);
  return Walk(settings.endpoint).from({settings.database, settings.table});
}

}  // namespace widen::mysql
