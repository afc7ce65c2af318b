#include "connectors/clickhouse/settings.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "connectors/clickhouse/syntax.h"
#include "plan/joined_view.h"

namespace widen::clickhouse {
namespace {

/// A plain URL's path belongs to a proxy. That of a JDBC URL names the database.
void read_url(const Options& options, Settings& settings) {
  static const RE2 kUrl(R"((?:(?:jdbc:)?(clickhouse|ch):)?(?:(https?):)?//)"
                        R"(([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w./~-]*)?(?:\?ssl=(true|false))?)");
  std::string driver;
  std::string scheme;
  std::string host;
  std::string port;
  std::string path;
  std::string ssl;
  if (!RE2::FullMatch(options.required("url"), kUrl, &driver, &scheme, &host, &port, &path, &ssl)) {
    throw UsageError(options.place("url"), "this is not the URL of one ClickHouse server",
                     "Write it like 'http://olap:8123' or 'https://olap:8443', with no parameters.\n"
                     "A login goes in 'username' and 'password'.");
  }
  const bool secure = scheme == "https" || ssl == "true" || options.flag("properties.ssl", false);
  if (!driver.empty()) {
    if (port.empty()) port = secure ? ":8443" : ":8123";
    if (path.size() > 1) settings.database = path.substr(1);
    path.clear();
  }
  if (!secure && options.has("properties.sslrootcert")) {
    throw UsageError(options.place("url"), "a certificate is given, but the URL is not https",
                     "Start the URL with https://.");
  }
  settings.endpoint.url = fmt::format("{}://{}{}{}", secure ? "https" : "http", host, port, path);
}

std::vector<std::string> expressions(const Options& options, std::string_view name) {
  const auto items = split_list(options.text(name, ""));
  if (!items) {
    throw UsageError(options.place(name), fmt::format("'{}' is not a list of expressions", name),
                     "Write it like 'city, toYYYYMM(created_at)'.");
  }
  return *items;
}

void refuse_lossy_options(const Options& options) {
  if (options.flag("sink.ignore-delete", false)) {
    throw UsageError(options.place("sink.ignore-delete"), "a target that ignores deletes cannot stay right",
                     "Remove the option. To keep archived rows, set 'deletes.ignore-when' on the source.");
  }
  options.choice("sink.update-strategy", {"update", "insert"});
}

}  // namespace

void declare_options(Options& options) {
  options.declare({"connector", "url", "database-name", "table-name", "username", "password", "order-by",
                   "partition-by", "join-at", "compression", "properties.ssl", "properties.sslrootcert",
                   "sink.ignore-delete", "sink.update-strategy"});
  options.declare_ignored({"sink.batch-size", "sink.flush-interval", "sink.max-retries", "sink.parallelism",
                           "sink.partition-strategy", "sink.partition-key",
                           "sink.sharding.use-table-definition", "use-local", "catalog.ignore-primary-key",
                           "properties.*", "scan.*", "lookup.*"});
  options.check_names();
}

Settings read_settings(const ExternalTable& table) {
  const Options& options = table.options;
  refuse_lossy_options(options);
  Settings settings{.database = "default"};
  read_url(options, settings);
  settings.database = options.text("database-name", settings.database);
  settings.table = options.required("table-name");
  if (settings.table.empty() || settings.table.starts_with("_widen_")) {
    throw UsageError(options.place("table-name"),
                     fmt::format("{} cannot name a table", excerpt(settings.table)),
                     "Give a name that does not start with _widen_.");
  }
  settings.order_by = expressions(options, "order-by");
  settings.partition_by = expressions(options, "partition-by");
  settings.joins_on_read = options.choice("join-at", {"write", "query"}) == "query";

  Endpoint& endpoint = settings.endpoint;
  endpoint.username = options.text("username", "default");
  endpoint.password = options.text("password", "");
  if (const auto file = options.find("properties.sslrootcert")) endpoint.ca_file = table.folder / *file;
  const std::string compression = options.choice("compression", {"auto", "lz4", "none"});
  if (compression != "auto")
    endpoint.compression = compression == "lz4" ? Compression::Lz4 : Compression::None;
  return settings;
}

size_t part_of(const TargetTable& target) {
  return target.view ? std::ranges::find(target.view->parts, target.name) - target.view->parts.begin() : 0;
}

Settings settings_of_part(const TargetTable& target) {
  Settings settings = read_settings(target);
  if (part_of(target) != 0) settings.order_by = settings.partition_by = {};
  return settings;
}

}  // namespace widen::clickhouse
