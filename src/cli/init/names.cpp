#include "cli/init/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "formats/mysql/tokens.h"

namespace widen::cli {
namespace {

using Member = mysql::Snowflake::Member;

class UniqueNames {
 public:
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    for (int number = 2; !taken_.insert(absl::AsciiStrToLower(name)).second; ++number)
      name = wanted + "_" + std::to_string(number);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

/// What a table is to its referrer: billing_address, if billing_address_id leads to it.
std::string role_of(const Member& member) {
  std::string stem;
  const bool is_named = member.references.size() == 1 &&
                        RE2::FullMatch(member.references[0], "(.+?)(?i:_(?:id|code|key|no))", &stem);
  return is_named ? stem : member.table.name.table;
}

/// Without a stutter: customer_city and city give customer_city, rental and rental_date give rental_date.
std::string prefixed(const std::string& prefix, const std::string& name) {
  const size_t last_word = prefix.rfind('_') + 1;
  if (absl::StartsWithIgnoreCase(name + "_", prefix.substr(last_word) + "_"))
    return prefix.substr(0, last_word) + name;
  return prefix + "_" + name;
}

/// A role that occurs twice gets the name of the branch that it is on: customer_city and staff_city.
std::vector<std::string> aliases_of(const std::vector<Member>& members) {
  std::vector<std::string> roles;
  for (const Member& member : members) roles.push_back(role_of(member));
  std::vector<std::string> branches = roles;
  std::vector<std::string> aliases;
  UniqueNames names;
  for (size_t i = 0; i < members.size(); ++i) {
    const bool needs_branch = members[i].referrer > 0 && std::ranges::count(roles, roles[i]) > 1;
    if (needs_branch) branches[i] = branches[members[i].referrer];
    aliases.push_back(names.take(needs_branch ? branches[i] + "_" + roles[i] : roles[i]));
  }
  return aliases;
}

bool is_in_key(const mysql::TableDefinition& table, size_t column) {
  return std::ranges::count(table.keys[0].parts, column, &mysql::UniqueKey::Part::column) > 0;
}

bool is_unwanted(const mysql::ColumnDefinition& column, bool is_fact) {
  static const RE2 kSecret("(?i)passw(or)?d|(^|_)(pwd|secret|token|salt|api_?key)($|_hash|_key)");
  static const RE2 kBulky("blob|geom|point|linestring|polygon|vector");
  return column.kind == mysql::ValueKind::Unsupported ||
         (column.type.physical() == Physical::String && RE2::PartialMatch(column.name, kSecret)) ||
         (!is_fact && column.kind == mysql::ValueKind::Bytes && RE2::PartialMatch(column.sql_type, kBulky));
}

}  // namespace

std::vector<Naming> choose_names(const mysql::Snowflake& snowflake) {
  std::vector<Naming> namings;
  UniqueNames names;
  for (const std::string& alias : aliases_of(snowflake.members)) {
    const Member& member = snowflake.members[namings.size()];
    const bool is_fact = namings.empty();
    Naming& naming = namings.emplace_back(Naming{alias});
    for (size_t c = 0; c < member.table.columns.size(); ++c) {
      const mysql::ColumnDefinition& column = member.table.columns[c];
      // The referrer has its value.
      if (std::ranges::any_of(member.key,
                              [&](const auto& key) { return mysql::same_word(key, column.name); }))
        continue;
      if (is_unwanted(column, is_fact) && !(is_fact && is_in_key(member.table, c))) {
        naming.left_out.push_back(column.name);
      } else {
        naming.columns.emplace_back(column.name,
                                    names.take(is_fact ? column.name : prefixed(alias, column.name)));
      }
    }
  }
  return namings;
}

}  // namespace widen::cli
