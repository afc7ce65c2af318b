#pragma once

#include <memory>

#include "runtime/connector.h"

namespace widen::kafka {

/// 'kafka': messages are rows or, in a changelog format, changes.
std::unique_ptr<Connector> make_connector();

/// 'upsert-kafka': a message's key is the row's, and a message without a value deletes the row.
std::unique_ptr<Connector> make_upsert_connector();

}  // namespace widen::kafka
