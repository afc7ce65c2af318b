#pragma once

#include <memory>

#include "runtime/connector.h"

namespace widen::redis {

std::unique_ptr<Connector> make_connector();

}  // namespace widen::redis
