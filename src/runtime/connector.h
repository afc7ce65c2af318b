#pragma once

#include <memory>
#include <vector>

#include "plan/table.h"
#include "runtime/fetcher.h"
#include "runtime/source.h"
#include "runtime/target.h"

namespace widen {

/// A Source, and which of the given tables it reads. Its own table `i` is `tables[i]` of those.
struct SourceGroup {
  std::unique_ptr<Source> source;
  std::vector<size_t> tables;
};

/// One value of the 'connector' option. What it does not override, it refuses.
class Connector : public TableResolver {
 public:
  void describe(ExternalTable& table) override;
  std::vector<std::string> list_tables(ExternalTable& database) override;
  SourceTraits check_source(ExternalTable& table) override;
  TargetTraits check_target(ExternalTable& table) override;

  /// Gets all the pipeline's tables of this connector, and groups those that share a connection.
  /// Dimensions come before their facts, and a first load should read them in that order.
  virtual std::vector<SourceGroup> make_sources(const std::vector<SourceTable>& tables);

  /// For a table with SourceTraits::on_demand, which make_sources() does not get. It does not connect.
  virtual std::unique_ptr<Fetcher> make_fetcher(const SourceTable& table, bool all_versions);

  /// Throws UsageError for columns that the target cannot hold. It does not connect.
  virtual std::unique_ptr<Target> make_target(const TargetTable& table);
};

}  // namespace widen
