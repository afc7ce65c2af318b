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

/// Rows cut into a range for each part of in_parallel().
class Ranges {
 public:
  explicit Ranges(size_t rows);

  size_t count() const { return count_; }
  size_t begin(size_t part) const { return rows_ * part / count_; }
  size_t end(size_t part) const { return begin(part + 1); }
  void in_parallel(const std::function<void(size_t part)>& work) const {
    widen::in_parallel(count_, rows_, work);
  }

 private:
  size_t rows_;
  size_t count_;
};

}  // namespace widen
