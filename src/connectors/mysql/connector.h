#pragma once

#include <memory>

#include "runtime/connector.h"

namespace widen::mysql {

/// 'mysql-cdc', as a table and as a catalog.
std::unique_ptr<Connector> make_connector();

}  // namespace widen::mysql
