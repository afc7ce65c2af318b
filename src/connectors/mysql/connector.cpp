#include "connectors/mysql/connector.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "connectors/mysql/source/cascade_plan.h"
#include "connectors/mysql/source/source.h"

namespace widen::mysql {
namespace {

class CdcConnector : public Connector {
 public:
  void describe(ExternalTable& table) override {
    check_option_names(table.options);
    const TableDefinition& definition = look_up(table, read_settings(table)).definition;
    for (const ColumnDefinition& column : definition.columns)
      table.columns.push_back({column.name, column.type});
    table.metadata_keys.resize(table.columns.size());
    for (const UniqueKey::Part& part : definition.keys[0].parts) {
      table.key.push_back(part.column);
      table.columns[part.column].type.nullable = false;
    }
  }

  SourceTraits check_source(ExternalTable& table) override {
    check_option_names(table.options);
    const TableMapping mapping = map(table);
    return {.finite = !mapping.settings.reads_binlog,
            .has_deletes = mapping.settings.reads_binlog,
            .has_commit_times = true,
            .zone = mapping.server_zone,
            .kept_columns = columns_to_keep(mapping, look_up(table, mapping.settings).foreign_keys)};
  }

  std::vector<SourceGroup> make_sources(const std::vector<SourceTable>& tables) override {
    std::vector<SourceGroup> groups;
    std::vector<std::vector<MappedTable>> members;
    for (size_t i = 0; i < tables.size(); ++i) {
      SourceTable table = tables[i];
      TableMapping mapping = map(table);
      Settings& settings = mapping.settings;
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
      members[group].push_back({std::move(table), std::move(mapping)});
    }
    for (size_t i = 0; i < groups.size(); ++i) groups[i].source = make_source(std::move(members[i]));
    return groups;
  }

 private:
  struct Found {
    TableDefinition definition;
    std::vector<ForeignKey> foreign_keys;
    std::optional<Zone> server_zone;
  };

  /// Each table is asked for once, so that all of the plan sees the same columns.
  const Found& look_up(const ExternalTable& table, const Settings& settings) {
    const std::vector<std::string> key = {settings.endpoint.name(), settings.database, settings.table,
                                          table.name};
    if (const auto known = found_.find(key); known != found_.end()) return known->second;
    Server server(settings.endpoint);
    const TableDefinition definition = find_table(server, table, settings);
    return found_[key] = {definition, server.foreign_keys(definition.name), server.zone()};
  }

  TableMapping map(ExternalTable& table) {
    Settings settings = read_settings(table);
    const Found& found = look_up(table, settings);
    return map_table(table, std::move(settings), found.definition, found.server_zone);
  }

  std::map<std::vector<std::string>, Found> found_;
};

}  // namespace

std::unique_ptr<Connector> make_connector() { return std::make_unique<CdcConnector>(); }

}  // namespace widen::mysql
