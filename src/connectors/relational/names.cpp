#include "connectors/relational/names.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace widen::relational {

std::string stored_name(const TargetTable& target) {
  return target.shadow == 0 ? target.options.required("table-name")
                            : shadow_prefix(target) + std::to_string(target.shadow);
}

std::string companion_name(const TargetTable& target, std::string_view what) {
  return fmt::format("_widen_{:016x}_{}", fingerprint(target.options.required("table-name")), what);
}

uint64_t fingerprint(std::string_view text) { return XXH3_64bits(text.data(), text.size()) >> 1; }

}  // namespace widen::relational
