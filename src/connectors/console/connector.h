#pragma once

#include <memory>

#include "runtime/connector.h"

namespace widen::console {

/// 'print': a line for each change, in Flink's notation.
std::unique_ptr<Connector> make_print_connector();

/// 'blackhole': takes every change and keeps none.
std::unique_ptr<Connector> make_blackhole_connector();

}  // namespace widen::console
