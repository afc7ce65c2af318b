#include "connectors/clickhouse/shards.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "connectors/clickhouse/syntax.h"

namespace widen::clickhouse {
namespace {

/// Hashes, conversions and arithmetic. rand() or dictGet() could send a key elsewhere the next time.
bool calls_only_pure_functions(const std::string& expression) {
  static const RE2 kCall(R"((\w+)\()");
  static const RE2 kPure(
      R"(\w+(Hash|Fingerprint)\w*|xxh3|halfMD5|CRC\d+|to[A-Z]\w*|CAST|tuple|abs|modulo|intDiv|ifNull|assumeNotNull)");
  re2::StringPiece rest(expression);
  for (std::string function; RE2::FindAndConsume(&rest, kCall, &function);) {
    if (!RE2::FullMatch(function, kPure)) return false;
  }
  return true;
}

void check_sharding_key(const Site& site, const StoredTable& table) {
  std::vector<std::string> names;
  for (const size_t column : site.target.key) names.push_back(quote_name(site.target.columns[column].name));
  const std::string key = absl::StrJoin(names, ", ");
  const std::string& expression = table.shards->key;
  try {
    describe_query(site.client, fmt::format("SELECT {} FROM (SELECT {} FROM {})", expression, key,
                                            site.sql_name(table.name)));
    if (calls_only_pure_functions(expression)) return;
  } catch (const Refused&) {
    // There is none, or it reads another column.
  }
  refuse_table(site.target,
               fmt::format("its sharding key {} could send the versions of one row to several shards",
                           excerpt(expression)),
               fmt::format("Shard it by a hash of the key's columns, such as cityHash64({}).", key));
}

}  // namespace

void check_shards(const Site& site, const StoredTable& table) {
  const Shards& shards = table.shards.value();
  const auto on_each_shard = [&](std::string_view system_table) {
    return fmt::format("cluster({}, system.{}) WHERE database = {} AND table = {}",
                       quote_text(shards.cluster), system_table, quote_text(shards.database),
                       quote_text(shards.table));
  };
  const std::string count =
      site.client
          .query(fmt::format("SELECT count() FROM cluster({}, system.one)", quote_text(shards.cluster)))
          .at(0)
          .at(0);
  // The paths of replicas, and the settings, may differ.
  const Client::Rows engines =
      site.client.query(fmt::format("SELECT count() FROM {} GROUP BY replaceRegexpAll(engine_full, {}, '')",
                                    on_each_shard("tables"), quote_text("'[^']*', | SETTINGS .*")));
  if (engines != Client::Rows{{count}} || !inspect(site.client, shards.database, shards.table)) {
    refuse_table(site.target,
                 fmt::format("its table {} is not the same on every shard", excerpt(shards.table)),
                 "Create it alike on all of them, and give the 'url' of a server that has it.");
  }
  const Client::Rows columns = site.client.query(fmt::format(
      "SELECT name, type FROM {} GROUP BY name, type HAVING count() = {}", on_each_shard("columns"), count));
  for (const StoredColumn& column : table.columns) {
    if (std::ranges::count(columns, std::vector{column.name, column.type}) != 0 || column.is_computed)
      continue;
    refuse_table(
        site.target,
        fmt::format("its column {} is not {} in {} on every shard, so values would be dropped or cast",
                    excerpt(column.name), column.type, excerpt(shards.table)),
        "Give the Distributed table and those of its shards the same columns.");
  }
  if (count != "1") check_sharding_key(site, table);
}

}  // namespace widen::clickhouse
