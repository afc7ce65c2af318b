#pragma once

#include <string>
#include <string_view>

#include "plan/table.h"

// The names of what widen keeps beside a table. All start with "_widen_", and fit MySQL's 64 characters.
namespace widen::relational {

/// The table that the target writes: its 'table-name', or its shadow.
std::string stored_name(const TargetTable& target);

/// The name of something that belongs to the target's table, such as "old".
std::string companion_name(const TargetTable& target, std::string_view what);

/// What the names of all its shadows start with.
inline std::string shadow_prefix(const TargetTable& target) { return companion_name(target, "new_"); }

/// A hash that may be stored, and fits a BIGINT.
uint64_t fingerprint(std::string_view text);

}  // namespace widen::relational
