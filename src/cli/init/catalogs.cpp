#include "cli/init/catalogs.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <map>

#include "data/error.h"
#include "data/log.h"
#include "data/percent_encoding.h"

namespace widen::cli {
namespace {

struct Url {
  std::string scheme;
  std::string user;
  std::string password;
  /// An IPv6 address has its brackets.
  std::string host;
  std::string port;
  /// As it was written.
  std::string path;
  std::map<std::string, std::string> parameters;

  std::string address() const { return port.empty() ? host : host + ":" + port; }

  void take(const std::string& parameter, std::string& value) {
    if (const auto entry = parameters.extract(parameter)) value = percent_decoded(entry.mapped());
  }
};

/// The login ends at the last @ before the host, since passwords are seldom encoded as they should be.
std::optional<Url> parse(const std::string& text) {
  static const RE2 kUrl(R"((?:jdbc:)?(?:(?:clickhouse|ch):)?(\w+)://(?:([^:/?]*)(?::(.*))?@)?)"
                        R"(([\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?(?:/([^/?@]*))?(?:\?(.*))?)");
  Url url;
  std::string query;
  if (!RE2::FullMatch(text, kUrl, &url.scheme, &url.user, &url.password, &url.host, &url.port, &url.path,
                      &query))
    return std::nullopt;
  url.user = percent_decoded(url.user);
  url.password = percent_decoded(url.password);
  for (const absl::string_view item : absl::StrSplit(query, '&', absl::SkipEmpty()))
    url.parameters.insert(std::pair<std::string, std::string>(absl::StrSplit(item, absl::MaxSplits('=', 1))));
  url.take("user", url.user);
  url.take("username", url.user);
  url.take("password", url.password);
  for (const auto& parameter : url.parameters) {
    if (RE2::PartialMatch(parameter.first, "(?i)passw|pwd|secret|token"))
      throw UsageError({}, "a URL has a secret among its parameters", "Remove it: it would be written out.");
  }
  return url;
}

bool is_mysql(const std::optional<Url>& url) {
  return url && (url->scheme == "mysql" || url->scheme == "mariadb") && !url->user.empty() &&
         !url->path.empty();
}

void add_login(const Url& url, const std::string& variable, Catalog& catalog) {
  if (!url.user.empty()) catalog.options.emplace_back("username", url.user);
  const char* set = std::getenv(variable.c_str());
  if (!url.password.empty() || set != nullptr)
    catalog.password = {variable, url.password.empty() ? set : url.password};
  if (!catalog.password && !url.user.empty()) log::info("{} is not set, so no password is used", variable);
}

void add_parameters(const Url& url, Catalog& catalog) {
  for (const auto& [name, value] : url.parameters) catalog.options.emplace_back(name, percent_decoded(value));
}

Catalog clickhouse_catalog(Url url) {
  Catalog catalog{url.path.empty() ? "default" : percent_decoded(url.path)};
  std::string ssl = url.scheme == "https" ? "true" : "";
  url.take("ssl", ssl);
  url.take("database", catalog.database);
  const bool is_secure = ssl == "true" || url.scheme == "https";
  if (url.port.empty() && !url.scheme.starts_with("http")) url.port = is_secure ? "8443" : "8123";
  catalog.options = {{"type", "clickhouse"},
                     {"url", (is_secure ? "https://" : "http://") + url.address()},
                     {"database-name", catalog.database}};
  add_parameters(url, catalog);
  add_login(url, "CLICKHOUSE_PASSWORD", catalog);
  return catalog;
}

}  // namespace

Catalog source_catalog(const std::string& url) {
  const std::optional<Url> parts = parse(url);
  if (!is_mysql(parts)) {
    throw UsageError({}, "--from does not name a user, a MySQL server and a database",
                     "Write it like mysql://widen@db:3306/shop, and set MYSQL_PASSWORD.");
  }
  const std::string& host = parts->host;
  Catalog catalog{percent_decoded(parts->path)};
  catalog.options = {{"type", "mysql-cdc"},
                     {"hostname", host.starts_with('[') ? host.substr(1, host.size() - 2) : host},
                     {"port", parts->port.empty() ? "3306" : parts->port},
                     {"database-name", catalog.database}};
  add_parameters(*parts, catalog);
  add_login(*parts, "MYSQL_PASSWORD", catalog);
  if (!catalog.password) catalog.options.emplace_back("password", "");
  return catalog;
}

Catalog target_catalog(const std::string& url) {
  if (std::string file; RE2::FullMatch(url, "(?:jdbc:)?sqlite:(?://)?(.+)", &file))
    return {"", {{"type", "jdbc"}, {"url", "jdbc:sqlite:" + file}}};
  const std::optional<Url> parts = parse(url);
  if (parts && RE2::FullMatch(parts->scheme, "https?|clickhouse|ch")) return clickhouse_catalog(*parts);
  if (!is_mysql(parts)) {
    throw UsageError({}, "--to is not the URL of ClickHouse, MySQL or SQLite",
                     "Write it like http://olap:8123/dw, mysql://writer@db:3306/reports or sqlite:wide.db.");
  }
  const std::string query = absl::StrJoin(parts->parameters, "&", absl::PairFormatter("="));
  Catalog catalog{percent_decoded(parts->path)};
  catalog.options = {
      {"type", "jdbc"},
      {"url", "jdbc:mysql://" + parts->address() + "/" + parts->path + (query.empty() ? "" : "?" + query)}};
  add_login(*parts, "TARGET_PASSWORD", catalog);
  return catalog;
}

}  // namespace widen::cli
