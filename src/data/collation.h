#pragma once

#include "data/column.h"

namespace widen {

/// For each string, bytes that are equal exactly where the strings are equal under `collation`.
Column collation_keys(const Column& strings, Collation collation);

}  // namespace widen
