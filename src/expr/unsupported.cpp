#include "expr/unsupported.h"

#include <fmt/core.h>

namespace widen::expr {
namespace {

/// Functions that users know from Flink, Hive or MySQL.
struct Unsupported {
  /// Separated by spaces.
  Text names;
  const char* fix;
  const char* cause = "is not supported";
};

constexpr Unsupported kUnsupported[] = {
    {"RAND RAND_INTEGER UUID", "Derive the value from the row's key, as in MD5(CAST(id AS STRING)).",
     "would give a row a new value each time it is repaired or replayed"},
    {"CURRENT_WATERMARK", "Remove the test for late rows: they correct the result like any other.",
     "depends on the order in which rows arrive"},
    {"SOURCE_WATERMARK", "Write the watermark out, as in ts - INTERVAL '5' SECOND."},
    {"FIRST_VALUE LAST_VALUE",
     "Pick that row with ROW_NUMBER() OVER (PARTITION BY key ORDER BY time) = 1, or use MAX."},
    {"LISTAGG COLLECT ARRAY_AGG GROUP_CONCAT JSON_ARRAYAGG JSON_OBJECTAGG PERCENTILE",
     "The aggregates are COUNT, SUM, AVG, MIN and MAX. Keep the rows, and aggregate them in the target."},
    {"STDDEV STDDEV_POP STDDEV_SAMP VARIANCE VAR_POP VAR_SAMP",
     "The variance is AVG(x * x) - AVG(x) * AVG(x)."},
    {"SPLIT STR_TO_MAP CARDINALITY ELEMENT ARRAY_CONTAINS REGEXP_EXTRACT_ALL",
     "There are no arrays or maps. Read single parts with SPLIT_INDEX, REGEXP_EXTRACT or JSON_VALUE."},
    {"PRINTF", "Use CONCAT, with LPAD and ROUND."},
    {"NVL", "Use COALESCE."},
    {"LENGTH", "Use CHAR_LENGTH."},
    {"POW", "Use POWER."},
    {"DAY", "Use DAYOFMONTH."},
    {"DATE", "Use CAST(t AS DATE)."},
    {"DATE_ADD DATE_SUB DATEADD ADD_MONTHS", "Use TIMESTAMPADD(DAY, n, t), or t + INTERVAL '1' DAY."},
    {"DATEDIFF DATE_DIFF", "Use TIMESTAMPDIFF(DAY, earlier, later)."},
    {"DATE_TRUNC TRUNC", "Use FLOOR(t TO MONTH), or another unit."},
    {"GET_JSON_OBJECT JSON_EXTRACT", "Use JSON_VALUE, or JSON_QUERY for an object or array."},
};

}  // namespace

void refuse_unknown(const Call& call, std::span<const std::string> known) {
  for (const Unsupported& entry : kUnsupported) {
    if (fmt::format(" {} ", entry.names).find(fmt::format(" {} ", call.name)) != std::string::npos) {
      call.refuse(fmt::format("{} {}", call.name, entry.cause), entry.fix);
    }
  }
  const std::string suggestion = suggest(call.name, known);
  call.refuse(fmt::format("unknown function {}", call.name),
              suggestion.empty() ? "docs/functions.md lists the functions that exist." : suggestion);
}

}  // namespace widen::expr
