#include "connectors/mysql/target/jdbc_url.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <map>

#include "data/percent_encoding.h"

namespace widen::mysql {
namespace {

/// By name in lower case.
std::map<std::string, std::string> parameters_of(const std::string& query) {
  std::map<std::string, std::string> parameters;
  for (const absl::string_view item : absl::StrSplit(query, '&')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(item, absl::MaxSplits('=', 1));
    parameters[absl::AsciiStrToLower(parts.first)] = percent_decoded(parts.second);
  }
  return parameters;
}

}  // namespace

/// Parameters other than the login and TLS tune Java's driver, and mean nothing here.
JdbcUrl read_jdbc_url(const ExternalTable& table) {
  static const RE2 kUrl(R"(jdbc:\w+://(?:([\w.-]+)|\[([0-9a-fA-F:]+)\])(?::(\d{1,5}))?/([^/?]+)(?:\?(.*))?)");
  const Options& options = table.options;
  std::string name;
  std::string address;
  std::string port;
  std::string database;
  std::string query;
  if (!RE2::FullMatch(options.required("url"), kUrl, &name, &address, &port, &database, &query)) {
    throw UsageError(options.place("url"), "this is not the URL of one database on one server",
                     "Write it like 'jdbc:mysql://host:3306/database'.");
  }
  auto parameters = parameters_of(query);
  Endpoint endpoint{.host = name + address,
                    .user = options.text("username", parameters["user"]),
                    .password = options.text("password", parameters["password"])};
  if (endpoint.user.empty()) options.required("username");
  if (!port.empty()) endpoint.port = std::stoul(port);

  const auto lower = [&](const char* parameter) { return absl::AsciiStrToLower(parameters[parameter]); };
  const auto is_on = [&](const char* parameter) {
    const std::string value = lower(parameter);
    return !value.empty() && value != "false" && value != "no" && !value.starts_with("disable") &&
           value != "preferred";
  };
  const std::string authority = parameters["serversslcert"];
  if (is_on("sslmode") || is_on("usessl") || is_on("requiressl") || is_on("verifyservercertificate") ||
      !authority.empty()) {
    endpoint.tls = Tls{.ca = authority.empty() ? "" : (table.folder / authority).string()};
  }
  return {endpoint, percent_decoded(database)};
}

}  // namespace widen::mysql
