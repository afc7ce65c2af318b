#include "connectors/clickhouse/definition.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/clickhouse/syntax.h"

namespace widen::clickhouse {
namespace {

std::string shape_of(const Settings& settings) {
  return fmt::format(" order-by ({}), partition-by ({})", absl::StrJoin(settings.order_by, ", "),
                     absl::StrJoin(settings.partition_by, ", "));
}

}  // namespace

void check_shape(const Site& site) {
  const std::string sample =
      absl::StrJoin(new_columns(site.target), ", ", [](std::string* out, const StoredColumn& column) {
        *out += fmt::format("materialize(defaultValueOfTypeName({})) AS {}", quote_text(column.type),
                            quote_name(column.name));
      });
  for (const auto& [option, list] : {std::pair("order-by", site.settings.order_by),
                                     std::pair("partition-by", site.settings.partition_by)}) {
    try {
      if (list.empty()) continue;
      describe_query(site.client,
                     fmt::format("SELECT {} FROM (SELECT {})", absl::StrJoin(list, ", "), sample));
    } catch (const Refused& error) {
      const std::string_view reason = error.what();
      throw UsageError(site.target.options.place(option), fmt::format("'{}' is not valid", option),
                       fmt::format("{}\nUse the query's columns{} and ClickHouse's functions.",
                                   reason.substr(0, reason.find(" In scope")),
                                   site.target.view ? " that come from the facts alone," : ""));
    }
  }
}

bool has_shape(const StoredTable& table, const Settings& settings) {
  return !settings.is_shaped() || table.comment.ends_with(shape_of(settings));
}

std::string table_definition(const Site& site, const std::vector<StoredColumn>& columns, const Mark& mark) {
  std::string list;
  for (const StoredColumn& column : columns)
    list += fmt::format("{} {}, ", quote_name(column.name), column.type);
  std::vector<std::string> sorting_key = site.settings.order_by;
  for (const size_t column : site.target.key) {
    const std::string& name = site.target.columns[column].name;
    if (std::ranges::count(sorting_key, name, unquote) == 0) sorting_key.push_back(quote_name(name));
  }
  const std::string partitions = absl::StrJoin(site.settings.partition_by, ", ");
  // Rows that are confirmed are never sent again, so they must survive a loss of power.
  return fmt::format(
      "({}_widen_version UInt64, _widen_deleted UInt8) "
      "ENGINE = ReplacingMergeTree(_widen_version, _widen_deleted) {} ORDER BY ({}) "
      "SETTINGS allow_nullable_key = 1, fsync_after_insert = 1, fsync_part_directory = 1 COMMENT {}",
      list, partitions.empty() ? "" : fmt::format("PARTITION BY ({})", partitions),
      absl::StrJoin(sorting_key, ", "), quote_text(with_mark("", mark) + shape_of(site.settings)));
}

std::vector<StoredColumn> new_columns(const TargetTable& target) {
  std::vector<StoredColumn> columns;
  for (const Field& field : target.columns)
    columns.push_back({field.name, type_for(field.type, target.zone)});
  return columns;
}

}  // namespace widen::clickhouse
