#pragma once

#include "connectors/relational/connector.h"

namespace widen::sqlite {

/// For 'url' = 'jdbc:sqlite:FILE'.
relational::Driver driver();

}  // namespace widen::sqlite
