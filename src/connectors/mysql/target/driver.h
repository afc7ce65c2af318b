#pragma once

#include "connectors/relational/connector.h"

namespace widen::mysql {

/// For 'url' = 'jdbc:mysql://...' or 'jdbc:mariadb://...'.
relational::Driver driver();

}  // namespace widen::mysql
