#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "plan/plan.h"
#include "sql/ast.h"

namespace widen::plan {

struct Request {
  /// The pipeline's file.
  std::filesystem::path file;
  /// The run will end even if its sources do not.
  bool until_caught_up = false;
  /// ExternalTable::position, by the table's name.
  std::map<std::string, std::string> positions;
};

/// Throws UsageError for whatever is wrong, or is a query for which widen cannot keep its promise.
Plan make_plan(const std::vector<sql::Statement>& statements, const Request& request,
               TableResolver& resolver);

}  // namespace widen::plan
