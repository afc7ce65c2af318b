#pragma once

#include <cstddef>

namespace widen {

/// Of a table or a query.
inline constexpr size_t kMaxColumns = 4096;

}  // namespace widen
