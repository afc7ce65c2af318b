#include "connectors/redis/settings.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include "data/percent_encoding.h"

namespace widen::redis {
namespace {

constexpr int kServerPort = 6379;
constexpr int kSentinelPort = 26379;
constexpr int kHighestPort = 65535;
constexpr std::chrono::seconds kTimeout{10};

[[noreturn]] void refuse_url(const Options& options) {
  throw UsageError(options.place("url"), "this is not the URL of a Redis server",
                   "Write it like 'redis://cache:6379', 'redis://cache:6379/2' or 'redis://a:7001,b:7001'.\n"
                   "A login goes in 'username' and 'password'.");
}

std::vector<Address> read_addresses(const std::string& list, int usual_port, const Options& options) {
  static const RE2 kAddress(R"((?:([\w.-]+)|\[([0-9a-fA-F:]+)\])(?::(\d{1,5}))?)");
  std::vector<Address> addresses;
  for (const absl::string_view item : absl::StrSplit(list, ',')) {
    std::string name;
    std::string number;
    std::string port;
    if (!RE2::FullMatch(std::string(item), kAddress, &name, &number, &port)) refuse_url(options);
    addresses.push_back({name + number, port.empty() ? usual_port : std::stoi(port)});
    if (addresses.back().port > kHighestPort) refuse_url(options);
  }
  return addresses;
}

Deployment read_deployment(const Options& options) {
  static const RE2 kUrl(R"(redis://(?:(?:([^:@/]*):)?(.*)@)?([^@/]+)(?:/(\d{1,9})?)?)");
  const std::string url = options.required("url");
  if (url.starts_with("rediss://")) {
    throw UsageError(options.place("url"), "widen cannot speak TLS to Redis",
                     "Run a TLS tunnel such as stunnel beside widen, and give its address with redis://.");
  }
  std::string username;
  std::string password;
  std::string addresses;
  std::string database;
  if (!RE2::FullMatch(url, kUrl, &username, &password, &addresses, &database)) refuse_url(options);

  Deployment deployment{
      .login = {options.text("username", percent_decoded(username)),
                options.text("password", percent_decoded(password))},
      .database = options.integer("database", database.empty() ? 0 : std::stoi(database), 0, INT32_MAX),
      .master_name = options.text("master.name", ""),
      .sentinel_login = {options.text("sentinels.username", ""), options.text("sentinels.password", "")},
      .timeout = options.duration("timeout", kTimeout)};
  deployment.addresses =
      read_addresses(addresses, deployment.master_name.empty() ? kServerPort : kSentinelPort, options);
  if (deployment.timeout.count() == 0)
    throw UsageError(options.place("timeout"), "'timeout' cannot be zero", "Write it like '10 s'.");
  if (deployment.master_name.empty() && deployment.sentinel_login != Login()) options.required("master.name");
  return deployment;
}

}  // namespace

void declare_options(Options& options) {
  options.declare({"connector", "url", "table-name", "key-prefix", "username", "password", "database",
                   "timeout", "master.name", "sentinels.username", "sentinels.password", "mode",
                   "versions.retention"});
  options.declare_ignored({"sink.max-retries", "sink.parallelism"});
  options.check_names();
}

Settings read_settings(const Options& options) {
  Settings settings{.deployment = read_deployment(options),
                    .key_prefix = options.text("key-prefix", ""),
                    .table = options.required("table-name"),
                    .only_latest = options.choice("mode", {"versions", "latest"}) == "latest"};
  if (settings.table.empty())
    throw UsageError(options.place("table-name"), "'table-name' is empty", "Give a name such as 'products'.");
  if (!options.has("versions.retention")) return settings;
  if (settings.only_latest) {
    throw UsageError(options.place("versions.retention"), "with 'mode' = 'latest' no old version is kept",
                     "Remove one of the two options.");
  }
  settings.retention = options.duration("versions.retention", {});
  return settings;
}

}  // namespace widen::redis
