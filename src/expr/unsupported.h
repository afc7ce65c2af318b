#pragma once

#include "expr/call.h"

namespace widen::expr {

/// Refuses a call of a function that is not among `known`, with a rewrite or the nearest name.
[[noreturn]] void refuse_unknown(const Call& call, std::span<const std::string> known);

}  // namespace widen::expr
