#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/options.h"
#include "formats/change_builder.h"

namespace widen {

/// The options 'schema.version-field' and 'schema.version'.
class MessageVersions {
 public:
  /// Throws UsageError if one is set without the other.
  explicit MessageVersions(const Options& options);

  /// Empty if every message is read.
  const std::string& field() const { return field_; }

  /// Whether to read a message with this value in that field. If not, it is counted.
  bool admit(const RawValue& version, ChangeBuilder& out);

 private:
  std::string field_;
  std::vector<std::string> wanted_;
  /// What skipped messages are counted as, by version.
  std::map<std::string, std::string, std::less<>> labels_;
};

}  // namespace widen
