#include "status/address.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "data/error.h"

namespace widen::status {

Address Address::parse(const std::string& text) {
  std::string name;
  std::string bracketed;
  Address address;
  if (!RE2::FullMatch(text, R"((?:(?:([\w.-]*)|\[([0-9a-fA-F:.]+)\]):)?(\d{1,5}))", &name, &bracketed,
                      &address.port) ||
      address.port > UINT16_MAX) {
    throw UsageError({}, fmt::format("--http {} is not an address", excerpt(text)),
                     "Give a port such as 8080, which is on loopback, or a host too, as in 0.0.0.0:8080.");
  }
  address.host = name + bracketed;
  if (address.host.empty() || address.host == "localhost") address.host = "127.0.0.1";
  return address;
}

std::string Address::text() const {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port);
}

bool is_loopback(const std::string& host) {
  static const RE2 kLoopback(R"((?i)::1|(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?)");
  return RE2::FullMatch(host, kLoopback);
}

}  // namespace widen::status
