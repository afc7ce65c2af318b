#include "cli/init/draft.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "cli/init/names.h"
#include "sql/cursor.h"
#include "sql/parser.h"

namespace widen::cli {
namespace {

using Member = mysql::Snowflake::Member;
using Texts = std::vector<std::string>;

constexpr size_t kLineWidth = 110;

bool reads_as_name(const std::string& word) {
  if (!RE2::FullMatch(word, R"([A-Za-z_]\w*)") || sql::Cursor({word}).at_reserved()) return false;
  try {
    return sql::parse_expression(word, {})->kind == sql::Expression::Kind::Column;
  } catch (const UsageError&) {
    return false;
  }
}

std::string name(const std::string& word) { return reads_as_name(word) ? word : mysql::quote_name(word); }

std::string literal(const std::string& text) { return "'" + absl::StrReplaceAll(text, {{"'", "''"}}) + "'"; }

/// A line break in a name would end the comment.
std::string comment(std::string text) {
  std::ranges::replace_if(text, absl::ascii_iscntrl, ' ');
  return "-- " + text + "\n";
}

/// Separates the items by commas, and goes on in an indented line where one is full.
std::string wrapped(std::string text, const Texts& items) {
  for (const std::string& item : items) {
    if (&item != &items.front()) {
      const size_t used = text.size() - (text.rfind('\n') + 1);
      text += used + item.size() + 4 > kLineWidth ? ",\n  " : ", ";
    }
    text += item;
  }
  return text;
}

std::string create_catalog(const std::string& catalog_name, const Catalog& catalog) {
  Texts options;
  for (const auto& [option, value] : catalog.options)
    options.push_back(literal(option) + " = " + literal(value));
  if (catalog.password) options.push_back("'password' = '${" + catalog.password->variable + "}'");
  return wrapped("CREATE CATALOG " + catalog_name + " WITH (", options) + ");\n";
}

class Draft {
 public:
  Draft(const mysql::Snowflake& snowflake, const Catalog& source, const Catalog& target)
      : snowflake_(snowflake),
        members_(snowflake.members),
        namings_(choose_names(snowflake)),
        source_(source),
        target_(target),
        source_name_(name(source.database)),
        target_name_(absl::EqualsIgnoreCase(source.database, "dw") ? "target" : "dw") {}

  std::string text() const {
    return opening() + "\n" + create_catalog(source_name_, source_) + create_catalog(target_name_, target_) +
           other_keys() +
           fmt::format("\nCREATE TABLE {}.{} AS\nSELECT\n", target_name_, name(facts() + "_wide")) +
           columns() + joins() + closing();
  }

 private:
  const std::string& facts() const { return members_[0].table.name.table; }

  std::string opening() const {
    std::string text =
        comment(fmt::format("One row for each row of {}, with what its references lead to.", facts()));
    text += comment("Remove what you do not need. Then: widen check FILE, and widen run FILE --http 8080");
    for (const Catalog* catalog : {&source_, &target_}) {
      if (catalog->password)
        text += comment("Set " + catalog->password->variable + " in the environment first.");
    }
    return text;
  }

  std::string path_of(const Member& member) const {
    const mysql::TableName& table = member.table.name;
    return source_name_ + "." + (table.database == source_.database ? "" : name(table.database) + ".") +
           name(member.is_primary_key ? table.table : table.table + "_by_" + absl::StrJoin(member.key, "_"));
  }

  std::string other_keys() const {
    std::set<std::string> declarations;
    for (const Member& member : members_) {
      if (member.is_primary_key) continue;
      Texts key;
      for (const std::string& column : member.key) key.push_back(name(column));
      declarations.insert(
          fmt::format("CREATE TABLE {} (PRIMARY KEY ({}) NOT ENFORCED) WITH ('table-name' = {});\n",
                      path_of(member), absl::StrJoin(key, ", "), literal(member.table.name.table)));
    }
    if (declarations.empty()) return "";
    return "\n" + comment("These are referred to by another key than their primary key.") +
           absl::StrJoin(declarations, "");
  }

  std::string columns() const {
    Texts groups;
    for (const Naming& naming : namings_) {
      const std::string alias = name(naming.alias);
      Texts items;
      for (const auto& [column, wide_name] : naming.columns)
        items.push_back(alias + "." + name(column) + (wide_name == column ? "" : " AS " + name(wide_name)));
      if (&naming == &namings_.front() && naming.left_out.empty()) items = {alias + ".*"};
      if (items.empty()) continue;
      const std::string without =
          naming.left_out.empty() ? "" : ", without " + absl::StrJoin(naming.left_out, ", ");
      groups.push_back(wrapped("  " + comment(naming.alias + without) + "  ", items));
    }
    return absl::StrJoin(groups, ",\n") + "\n";
  }

  std::string joins() const {
    std::string text = fmt::format("FROM {} AS {}", path_of(members_[0]), name(namings_[0].alias));
    for (size_t i = 1; i < members_.size(); ++i) {
      const Member& member = members_[i];
      const std::string alias = name(namings_[i].alias);
      Texts conditions;
      for (size_t k = 0; k < member.key.size(); ++k) {
        conditions.push_back(fmt::format("{}.{} = {}.{}", alias, name(member.key[k]),
                                         name(namings_[member.referrer].alias), name(member.references[k])));
      }
      text += "\n" + (member.is_guessed ? comment("No foreign key says so: guessed from the name.") : "");
      text +=
          fmt::format("LEFT JOIN {} AS {} ON {}", path_of(member), alias, absl::StrJoin(conditions, " AND "));
    }
    return text + ";\n";
  }

  std::string closing() const {
    std::string text;
    if (members_.size() == 1) {
      text +=
          "\n" +
          comment("Nothing is joined: no foreign key, and no name such as customer_id, leads to a table.");
    } else {
      const std::vector<mysql::ColumnDefinition>& columns = members_[0].table.columns;
      const auto time =
          std::ranges::find_if(columns, [](const auto& column) { return column.type.is_timestamp(); });
      text +=
          "\n" +
          comment("Each join is always current: when its row changes, widen repairs the facts that use it.");
      if (time != columns.end()) {
        text += comment("To give a fact the row as it was at the time, as for a price, write:");
        text += comment(fmt::format("  LEFT JOIN {} FOR SYSTEM_TIME AS OF {}.{} AS {} ON ...",
                                    path_of(members_[1]), name(namings_[0].alias), name(time->name),
                                    name(namings_[1].alias)));
      }
    }
    if (!snowflake_.left_out.empty()) text += "\n" + comment("Not joined:");
    for (const std::string& note : snowflake_.left_out) text += comment("  " + note);
    return text;
  }

  const mysql::Snowflake& snowflake_;
  const std::vector<Member>& members_;
  const std::vector<Naming> namings_;
  const Catalog& source_;
  const Catalog& target_;
  const std::string source_name_;
  const std::string target_name_;
};

}  // namespace

std::string draft_pipeline(const mysql::Snowflake& snowflake, const Catalog& source, const Catalog& target) {
  return Draft(snowflake, source, target).text();
}

}  // namespace widen::cli
