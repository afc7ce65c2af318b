#pragma once

#include <memory>

#include "connectors/mysql/source/mapping.h"
#include "runtime/fetcher.h"

namespace widen::mysql {

/// Its values are those that a snapshot of the same table gives.
std::unique_ptr<Fetcher> make_fetcher(SourceTable table, TableMapping mapping);

}  // namespace widen::mysql
