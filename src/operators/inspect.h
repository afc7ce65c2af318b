#pragma once

#include "operators/operator.h"

namespace widen {

struct LookupRequest {
  std::string table;
  /// As text. One string may hold all parts, joined by commas.
  std::vector<std::string> key;
  std::optional<std::string> as_of;
};

struct Found {
  /// The stored columns, then valid_from and valid_to if the table has a history.
  Schema columns;
  Batch rows;
};

/// A key's rows in a table or dimension, from the state alone. Throws UsageError for a wrong request.
Found look_up(const plan::Plan& plan, Store& store, const LookupRequest& request);

}  // namespace widen
