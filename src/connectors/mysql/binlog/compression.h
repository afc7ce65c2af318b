#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "connectors/mysql/binlog/event.h"

namespace widen::mysql {

/// Gives `consume` the plain events that `event` stands for: those of a transaction that MySQL compressed,
/// one at a time, the one that MariaDB compressed, or else `event` itself.
void unpack(const Event& event, const std::function<void(const Event&)>& consume);

/// The value of one of MariaDB's COMPRESSED columns. It lies in `stored` or in `scratch`.
std::string_view unpack_column(std::string_view stored, std::string& scratch);

}  // namespace widen::mysql
