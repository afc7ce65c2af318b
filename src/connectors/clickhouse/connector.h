#pragma once

#include <memory>

#include "runtime/connector.h"

namespace widen::clickhouse {

std::unique_ptr<Connector> make_connector();

}  // namespace widen::clickhouse
