#include "connectors/mysql/connector.h"

#include <mysqld_error.h>

#include <algorithm>
#include <map>

#include "connectors/mysql/source/cascade_plan.h"
#include "connectors/mysql/source/catalog.h"
#include "connectors/mysql/source/snapshot_source.h"
#include "connectors/mysql/source/source.h"
#include "formats/mysql/column_values.h"

namespace widen::mysql {
namespace {

std::vector<ColumnOrigin> origins_of(const ExternalTable& table, const TableMapping& mapping,
                                     const FollowedTable& followed) {
  std::vector<ColumnOrigin> origins;
  for (size_t i = 0; i < mapping.columns.size(); ++i) {
    const ColumnMapping& mapped = mapping.columns[i];
    if (mapped.origin != ColumnMapping::Origin::Column) {
      origins.push_back({table.columns[i].name});
      continue;
    }
    const ColumnDefinition& column = mapping.definition.columns[mapped.column];
    ColumnPtr fill = std::ranges::count(followed.added, column.id) != 0 ? default_of(column) : nullptr;
    expr::Failures failures;
    if (fill) fill = expr::evaluate(*mapped.conversion, {{fill}, 1}, failures);
    const bool fits = fill && failures.empty() && (table.columns[i].type.nullable || !fill->is_null(0));
    origins.push_back({column.id, fits ? fill : nullptr});
  }
  return origins;
}

class CdcConnector : public Connector {
 public:
  void describe(ExternalTable& table) override {
    check_option_names(table.options);
    const TableDefinition& shape = look_up(table, read_settings(table)).followed.shape;
    for (const ColumnDefinition& column : shape.columns) table.columns.push_back({column.name, column.type});
    table.metadata_keys.resize(table.columns.size());
    for (const UniqueKey::Part& part : shape.keys[0].parts) {
      table.key.push_back(part.column);
      table.columns[part.column].type.nullable = false;
    }
  }

  std::vector<std::string> list_tables(ExternalTable& database) override {
    check_option_names(database.options);
    Server server(read_settings(database).endpoint);
    return copied_tables(server, database, checkpoint_at(database.position));
  }

  SourceTraits check_source(ExternalTable& table) override {
    check_option_names(table.options);
    const TableMapping mapping = map(table);
    const Found& found = look_up(table, mapping.settings);
    if (mapping.settings.reads_binlog) table.origins = origins_of(table, mapping, found.followed);
    return {.finite = !mapping.settings.reads_binlog,
            .has_deletes = mapping.settings.reads_binlog,
            .has_commit_times = true,
            .zone = mapping.server_zone,
            .kept_columns = columns_to_keep(mapping, found.foreign_keys),
            .is_sharded = !mapping.pattern.is_exact()};
  }

  std::vector<SourceGroup> make_sources(const std::vector<SourceTable>& tables) override {
    std::vector<SourceGroup> groups;
    std::vector<std::vector<MappedTable>> members;
    for (size_t i = 0; i < tables.size(); ++i) {
      SourceTable table = tables[i];
      TableMapping mapping = map(table);
      Settings& settings = mapping.settings;
      FollowedTable followed = look_up(table, settings).followed;
      if (table.read_once) {
        settings.reads_snapshot = true;
        settings.reads_binlog = false;
      }
      const size_t group = std::ranges::find_if(members,
                                                [&](const std::vector<MappedTable>& others) {
                                                  const Settings& shared = others[0].mapping.settings;
                                                  return shared.endpoint == settings.endpoint &&
                                                         shared.reads_binlog == settings.reads_binlog;
                                                }) -
                           members.begin();
      groups.resize(std::max(groups.size(), group + 1));
      members.resize(groups.size());
      groups[group].tables.push_back(i);
      members[group].push_back({std::move(table), std::move(mapping), std::move(followed)});
    }
    for (size_t i = 0; i < groups.size(); ++i) {
      const auto make = members[i][0].mapping.settings.reads_binlog ? make_source : make_snapshot_source;
      groups[i].source = make(std::move(members[i]));
    }
    return groups;
  }

 private:
  struct Found {
    /// A hash of the position that it was found at.
    size_t position;
    FollowedTable followed;
    std::vector<ForeignKey> foreign_keys;
    std::optional<Zone> server_zone;
  };

  const Checkpoint& checkpoint_at(const std::string& position) {
    if (position != parsed_.first) parsed_ = {position, Checkpoint::parse(position)};
    return parsed_.second;
  }

  /// Each table is asked for once at a position, so that all of a plan sees the same columns.
  const Found& look_up(const ExternalTable& table, const Settings& settings) {
    const std::vector<std::string> key = {settings.endpoint.name(), settings.database, settings.table,
                                          table.name};
    const size_t position = std::hash<std::string>()(table.position);
    if (const auto known = found_.find(key); known != found_.end() && known->second.position == position)
      return known->second;
    Server server(settings.endpoint);
    Found found{
        position, find_table(server, table, settings, checkpoint_at(table.position)), {}, server.zone()};
    try {
      if (!found.followed.shards.empty()) found.foreign_keys = server.foreign_keys(found.followed.shape.name);
    } catch (const LastingError& error) {
      if (error.code != ER_TABLEACCESS_DENIED_ERROR)
        throw;  // the source names that, with all else that is amiss
    }
    return found_[key] = std::move(found);
  }

  TableMapping map(ExternalTable& table) {
    Settings settings = read_settings(table);
    const Found& found = look_up(table, settings);
    return map_table(table, std::move(settings), found.followed.shape, found.server_zone);
  }

  std::map<std::vector<std::string>, Found> found_;
  std::pair<std::string, Checkpoint> parsed_;
};

}  // namespace

std::unique_ptr<Connector> make_connector() { return std::make_unique<CdcConnector>(); }

}  // namespace widen::mysql
