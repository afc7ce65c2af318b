#pragma once

#include <optional>
#include <vector>

#include "formats/field_names.h"
#include "formats/format.h"
#include "plan/table.h"

namespace widen::kafka {

/// Which columns a message has in its key and in its value, and in which formats.
struct MessageShape {
  /// It is 'upsert-kafka'.
  bool upserts = false;
  Format value_format;
  FieldList value_fields;
  std::optional<Format> key_format;
  FieldList key_fields;
  /// In their order in the key.
  std::vector<size_t> key_columns;
};

void declare_shape_options(Options& options, bool upserts);
Format read_value_format(const Options& options);
/// Throws UsageError.
MessageShape read_shape(const ExternalTable& table, bool upserts);

}  // namespace widen::kafka
