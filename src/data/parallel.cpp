#include "data/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <thread>
#include <vector>

namespace widen {
namespace {

constexpr size_t kRowsWorthSharing = 2048;

std::atomic<size_t> chosen_threads = 0;

/// The least quota of this process's control group and of those above it, in cores, rounded up.
size_t quota_in_cores() {
  std::string group;
  for (std::ifstream groups("/proc/self/cgroup");
       std::getline(groups, group) && !group.starts_with("0::/");) {
  }
  size_t least = SIZE_MAX;
  for (std::filesystem::path path = group.empty() ? "" : group.substr(4);; path = path.parent_path()) {
    size_t quota = 0;
    size_t period = 0;
    if (std::ifstream("/sys/fs/cgroup" / path / "cpu.max") >> quota >> period && period > 0)
      least = std::min(least, (quota + period - 1) / period);
    if (path.empty()) return least;
  }
}

/// One call of in_parallel().
struct Job {
  const std::function<void(size_t)>& work;
  std::vector<std::exception_ptr> failures;
  std::atomic<size_t> next_part = 0;
  /// Under the pool's lock.
  size_t helpers = 0;

  void do_parts() {
    for (size_t part = 0; (part = next_part++) < failures.size();) {
      try {
        work(part);
      } catch (...) {
        failures[part] = std::current_exception();
      }
    }
  }
};

class Pool {
 public:
  explicit Pool(size_t threads) {
    while (threads_.size() < threads)
      threads_.emplace_back([this](const std::stop_token& stop) { help(stop); });
  }

  void run(Job& job) {
    std::unique_lock lock(mutex_);
    jobs_.push_back(&job);
    lock.unlock();
    has_job_.notify_one();
    job.do_parts();
    lock.lock();
    std::erase(jobs_, &job);
    has_left_.wait(lock, [&] { return job.helpers == 0; });
  }

 private:
  void help(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (has_job_.wait(lock, stop, [this] { return !jobs_.empty(); })) {
      Job& job = *jobs_.front();
      ++job.helpers;
      lock.unlock();
      // Each helper wakes the next, which spares the caller that time.
      if (job.next_part + 1 < job.failures.size()) has_job_.notify_one();
      job.do_parts();
      lock.lock();
      std::erase(jobs_, &job);
      if (--job.helpers == 0) has_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any has_job_;
  std::condition_variable has_left_;
  std::vector<Job*> jobs_;
  std::vector<std::jthread> threads_;
};

}  // namespace

size_t cores_at_hand() {
  cpu_set_t allowed;
  const size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? static_cast<size_t>(CPU_COUNT(&allowed))
                           : std::thread::hardware_concurrency();
  return std::max<size_t>(1, std::min(cores, quota_in_cores()));
}

size_t thread_count() {
  if (chosen_threads == 0) chosen_threads = cores_at_hand();
  return chosen_threads;
}

void set_thread_count(size_t threads) { chosen_threads = threads; }

void in_parallel(size_t parts, size_t rows, const std::function<void(size_t)>& work) {
  if (parts < 2 || rows < kRowsWorthSharing || thread_count() == 1) {
    for (size_t part = 0; part < parts; ++part) work(part);
    return;
  }
  static Pool pool(thread_count() - 1);
  Job job{work, std::vector<std::exception_ptr>(parts)};
  pool.run(job);
  for (const std::exception_ptr& failure : job.failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

Ranges::Ranges(size_t rows)
    : rows_(rows), count_(std::clamp<size_t>(2 * rows / kRowsWorthSharing, 1, thread_count())) {}

}  // namespace widen
