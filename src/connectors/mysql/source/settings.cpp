#include "connectors/mysql/source/settings.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "connectors/mysql/zone_option.h"

namespace widen::mysql {
namespace {

constexpr int64_t kDefaultChunkRows = 65'536;

/// Any way of asking for TLS gives TLS that is verified.
bool asks_for_tls(const Options& options) {
  const auto is_on = [&](std::string_view name, std::string_view off) {
    return absl::AsciiStrToLower(options.text(name, off)) != off;
  };
  return options.flag("ssl", false) || options.has("ssl-ca") || options.has("ssl-cert") ||
         is_on("jdbc.properties.useSSL", "false") || is_on("jdbc.properties.requireSSL", "false") ||
         is_on("jdbc.properties.verifyServerCertificate", "false") ||
         is_on("jdbc.properties.sslMode", "disabled") || is_on("debezium.database.ssl.mode", "disabled");
}

Endpoint read_endpoint(const ExternalTable& table) {
  const Options& options = table.options;
  const auto timeout = options.duration("connect.timeout", std::chrono::seconds(30));
  Endpoint endpoint{.host = options.required("hostname"),
                    .port = static_cast<unsigned>(options.integer("port", 3306, 1, UINT16_MAX)),
                    .user = options.required("username"),
                    .password = options.required("password"),
                    .connect_timeout = std::chrono::ceil<std::chrono::seconds>(timeout)};
  if (endpoint.host.find_first_of("@/") != std::string::npos) {  // messages show the host
    throw UsageError(options.place("hostname"), "this is not the name of a host",
                     "Write it like 'db'. A login goes in 'username' and 'password'.");
  }
  const auto path = [&](std::string_view name) {
    return options.has(name) ? (table.folder / options.required(name)).string() : "";
  };
  if (asks_for_tls(options)) endpoint.tls = Tls{path("ssl-ca"), path("ssl-cert"), path("ssl-key")};
  return endpoint;
}

std::optional<uint32_t> read_server_id(const Options& options) {
  const std::optional<std::string> text = options.find("server-id");
  if (!text) return std::nullopt;
  uint32_t id = 0;
  const char* end = std::from_chars(text->data(), text->data() + text->size(), id).ptr;
  if (id != 0 && (*end == '\0' || *end == '-')) return id;  // one connection needs only the first of a range
  throw UsageError(options.place("server-id"), fmt::format("{} is no server id", excerpt(*text)),
                   "Write a number above 0, or leave the option out for a random one.");
}

std::string read_startup_mode(const Options& options) {
  std::string mode = options.choice("scan.startup.mode", {"initial", "latest-offset", "snapshot",
                                                          "earliest-offset", "specific-offset", "timestamp"});
  const auto in_the_past = std::ranges::find_if(options.entries(), [&](const Options::Entry& entry) {
    return entry.name == "scan.startup.mode"
               ? mode != "initial" && mode != "latest-offset" && mode != "snapshot"
               : entry.name.starts_with("scan.startup.");
  });
  if (in_the_past == options.entries().end()) return mode;
  throw UsageError(in_the_past->value_place,
                   "cannot start in the past: the binlog does not say what columns the table had then",
                   "Use 'scan.startup.mode' = 'initial', which reads all rows and then their changes, or "
                   "'latest-offset'.");
}

}  // namespace

void check_option_names(Options& options) {
  options.declare({"connector",
                   "hostname",
                   "port",
                   "username",
                   "password",
                   "database-name",
                   "table-name",
                   "server-id",
                   "server-time-zone",
                   "connect.timeout",
                   "scan.startup.mode",
                   "scan.startup.specific-offset.*",
                   "scan.startup.timestamp-millis",
                   "scan.incremental.snapshot.chunk.size",
                   "scan.read-changelog-as-append-only.enabled",
                   "ssl",
                   "ssl-ca",
                   "ssl-cert",
                   "ssl-key",
                   "jdbc.properties.useSSL",
                   "jdbc.properties.requireSSL",
                   "jdbc.properties.verifyServerCertificate",
                   "jdbc.properties.sslMode",
                   "debezium.database.ssl.mode"});
  options.declare_ignored(
      {"connect.max-retries", "connection.pool.size", "heartbeat.interval",
       "scan.incremental.snapshot.enabled", "scan.incremental.snapshot.chunk.key-column",
       "scan.incremental.snapshot.backfill.skip", "scan.incremental.snapshot.unbounded-chunk-first.enabled",
       "scan.incremental.close-idle-reader.enabled", "scan.snapshot.fetch.size",
       "scan.newly-added-table.enabled", "chunk-key.even-distribution.factor.*", "chunk-meta.group.size",
       "jdbc.properties.allowPublicKeyRetrieval", "jdbc.properties.useUnicode",
       "jdbc.properties.characterEncoding", "jdbc.properties.autoReconnect", "debezium.snapshot.locking.mode",
       "debezium.min.row.count.to.stream.results"});
  options.check_names();
}

Settings read_settings(const ExternalTable& table) {
  const Options& options = table.options;
  constexpr std::string_view kAppendOnly = "scan.read-changelog-as-append-only.enabled";
  if (options.flag(kAppendOnly, false)) {
    throw UsageError(options.place(kAppendOnly), "a MySQL table cannot be read as a log of its changes",
                     "Remove the option. FOR SYSTEM_TIME ALL gives every version of the table's rows.");
  }
  const std::string mode = read_startup_mode(options);
  return {.endpoint = read_endpoint(table),
          .database = options.required("database-name"),
          .table = options.required("table-name"),
          .server_zone = read_zone(options),
          .server_id = read_server_id(options),
          .reads_snapshot = mode != "latest-offset",
          .reads_binlog = mode != "snapshot",
          .most_chunk_rows = static_cast<size_t>(
              options.integer("scan.incremental.snapshot.chunk.size", kDefaultChunkRows, 1, INT32_MAX))};
}

}  // namespace widen::mysql
