#pragma once

#include <cstddef>
#include <functional>

namespace widen {

/// The cores that this process may use: its affinity, or its control group's quota if that is less.
size_t cores_at_hand();

/// Among how many threads one piece of work is shared. cores_at_hand() unless it is set.
size_t thread_count();
/// Call it before any work is shared.
void set_thread_count(size_t threads);

/// Calls `work(part)` for each part below `parts`, on this thread and on those of a pool that are idle.
/// It returns when all have ended, and throws what the lowest failing part threw. Any thread may call it,
/// also from within a part.
///
/// `rows` is how much there is to do in all. A few rows are not worth waking a thread for.
void in_parallel(size_t parts, size_t rows, const std::function<void(size_t part)>& work);

/// in_parallel() over ranges of rows.
void in_parallel_ranges(size_t rows, const std::function<void(size_t begin, size_t end)>& work);

}  // namespace widen
