#pragma once

#include "runtime/pipeline.h"
#include "upkeep/fitting/arrangement.h"

namespace widen::upkeep {

using Statements = std::vector<sql::Statement>;

struct FitRequest {
  std::filesystem::path file;
  std::shared_ptr<const Statements> statements;
  /// Those that ran before them in this process, if any did.
  std::shared_ptr<const Statements> earlier_statements;
  /// Without it, as in the last run.
  std::optional<bool> until_caught_up;
  /// State is kept even if every source is a finite file.
  bool keeps_state = false;
  Orders orders;
  MakeConnectors make_connectors = nullptr;
};

/// A pipeline that can run on the state, once migrate() has been through it.
struct Fitted {
  Connectors connectors;
  Pipeline pipeline;
  /// Its plan has moved to `pipeline`.
  Arrangement arrangement;
  Manifest before;
  /// It needs no state between runs, and was fitted to none.
  bool is_throwaway = false;
  /// By key, for tables that no longer share a feed.
  std::map<std::string, std::string> copied_positions;
};

/// Plans the file for the tables as they were at the stored positions. It writes nothing. `store` is null if
/// there is no state. Throws UsageError if a query does not fit it, and Unavailable.
Fitted fit(const FitRequest& request, const Store* store);

/// Why a log that is read from the start would lack rows, or "".
std::string gap_of(const SourceTable& table, const Rereading& rereading);

}  // namespace widen::upkeep
