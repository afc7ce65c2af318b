#include "plan/cache_policy.h"

namespace widen::plan {
namespace {

using Names = std::vector<std::string>;

const Names kLifetimes = {"lookup.refresh-interval", "lookup.partial-cache.expire-after-write",
                          "lookup.partial-cache.expire-after-access", "lookup.cache.ttl"};
const Names kSizes = {"lookup.partial-cache.max-rows", "lookup.cache.max-rows"};
const Names kMisses = {"lookup.partial-cache.cache-missing-key", "lookup.partial-cache.caching-missing-key",
                       "lookup.cache.caching-missing-key"};

}  // namespace

void declare_cache_options(Options& options) {
  for (const Names& names : {kLifetimes, kSizes, kMisses, Names{"lookup.refresh-rate", "lookup.cache"}})
    options.declare(names);
  options.declare_ignored({"lookup.max-retries", "lookup.async"});
}

CachePolicy read_cache_policy(const Options& options) {
  for (const char* name : {"order-column", "bootstrap.table"}) {
    if (options.has(name))
      throw UsageError(options.place(name), "a table that is read by key cannot have this option",
                       "Remove it.");
  }
  std::optional<std::chrono::milliseconds> interval;
  for (const std::string& name : kLifetimes) {
    if (!options.has(name)) continue;
    const std::chrono::milliseconds lifetime = options.duration(name, {});
    if (lifetime.count() == 0)
      throw UsageError(options.place(name), "the time between refreshes cannot be 0",
                       "Give a time such as '1 min'.");
    interval = std::min(lifetime, interval.value_or(lifetime));
  }
  CachePolicy policy{.refresh_interval = interval.value_or(std::chrono::minutes(1)),
                     .refresh_rate = options.integer("lookup.refresh-rate", 50'000, 1, INT32_MAX),
                     .max_unused_keys = 1'000'000,
                     .keeps_unused_misses = true};
  for (const std::string& name : kSizes)
    policy.max_unused_keys =
        options.integer(name, static_cast<int64_t>(policy.max_unused_keys), 0, INT32_MAX);
  for (const std::string& name : kMisses)
    policy.keeps_unused_misses = options.flag(name, policy.keeps_unused_misses);
  if (options.choice("lookup.cache", {"PARTIAL", "NONE"}) == "NONE") policy.max_unused_keys = 0;
  return policy;
}

}  // namespace widen::plan
