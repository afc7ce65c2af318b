#pragma once

#include <memory>

#include "runtime/connector.h"

namespace widen::file {

/// 'filesystem': a file or a folder of files, as a source or a target.
std::unique_ptr<Connector> make_connector();

}  // namespace widen::file
