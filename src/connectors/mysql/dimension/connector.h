#pragma once

#include <memory>

#include "runtime/connector.h"

namespace widen::mysql {

/// Describes and reads the 'jdbc' tables that are dimensions.
std::unique_ptr<Connector> make_dimension_connector();

}  // namespace widen::mysql
