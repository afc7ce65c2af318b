#include "connectors/mysql/zone_option.h"

#include <fmt/core.h>

namespace widen::mysql {

std::optional<Zone> read_zone(const Options& options) {
  const std::optional<std::string> name = options.find("server-time-zone");
  if (!name) return std::nullopt;
  if (std::optional<Zone> zone = Zone::named(*name)) return zone;
  throw UsageError(options.place("server-time-zone"),
                   fmt::format("{} does not name one time zone", excerpt(*name)),
                   "Write it like 'Asia/Shanghai' or '+08:00'.");
}

}  // namespace widen::mysql
