#pragma once

#include "plan/builder.h"
#include "sql/ast.h"

namespace widen::plan {

bool is_window_function(const std::string& name);

/// Reads the intervals of TUMBLE, HOP or CUMULATE. The time column is left for add_windows().
Windows read_windows(const Builder& builder, const sql::Name& function,
                     std::span<const sql::ExpressionPtr> intervals);

/// Each row once for each of its windows, with the relation's window_start, window_end and window_time set.
Relation add_windows(Builder& builder, Relation relation, const ExprPtr& time, Windows windows,
                     const Place& place);

ExprPtr plus_micros(const ExprPtr& time, int64_t micros);

/// The last millisecond of a window, as an instant if `like` is one.
ExprPtr window_time(const Builder& builder, const ExprPtr& window_end, const Type& like);

}  // namespace widen::plan
