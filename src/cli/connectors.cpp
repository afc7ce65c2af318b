#include "cli/connectors.h"

#include "connectors/clickhouse/connector.h"
#include "connectors/console/connector.h"
#include "connectors/file/connector.h"
#include "connectors/kafka/connector.h"
#include "connectors/mysql/connector.h"
#include "connectors/mysql/target/driver.h"
#include "connectors/redis/connector.h"
#include "connectors/relational/connector.h"
#include "connectors/sqlite/driver.h"

namespace widen::cli {

Connectors all_connectors() {
  Connectors connectors;
  connectors["blackhole"] = console::make_blackhole_connector();
  connectors["clickhouse"] = clickhouse::make_connector();
  connectors["filesystem"] = file::make_connector();
  connectors["jdbc"] = relational::make_connector({sqlite::driver(), mysql::driver()});
  connectors["kafka"] = kafka::make_connector();
  connectors["mysql-cdc"] = mysql::make_connector();
  connectors["print"] = console::make_print_connector();
  connectors["redis"] = redis::make_connector();
  connectors["upsert-kafka"] = kafka::make_upsert_connector();
  return connectors;
}

}  // namespace widen::cli
