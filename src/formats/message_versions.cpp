#include "formats/message_versions.h"

#include <fmt/core.h>

#include <algorithm>

namespace widen {

MessageVersions::MessageVersions(const Options& options) {
  if (!options.has("schema.version-field") && !options.has("schema.version")) return;
  field_ = options.required("schema.version-field");
  options.required("schema.version");
  wanted_ = read_names(options, "schema.version");
  if (field_.empty() || wanted_.empty()) {
    throw UsageError(options.place("schema.version"), "no message version is named",
                     "Write it like 'schema.version-field' = 'v', 'schema.version' = '1.1, 1.2'.");
  }
}

bool MessageVersions::admit(const RawValue& version, ChangeBuilder& out) {
  constexpr size_t kMostLabels = 100;
  if (version.kind == RawKind::Null) {
    out.count("messages without a version skipped");
    return false;
  }
  if (std::ranges::find(wanted_, version.text) != wanted_.end()) return true;
  auto label = labels_.find(version.text);
  if (label == labels_.end() && labels_.size() < kMostLabels) {
    label =
        labels_.emplace(version.text, fmt::format("messages of version {} skipped", excerpt(version.text)))
            .first;
  }
  out.count(label != labels_.end() ? label->second : "messages of yet other versions skipped");
  return false;
}

}  // namespace widen
