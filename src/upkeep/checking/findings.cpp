#include "upkeep/checking/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/text.h"

namespace widen::upkeep {
namespace {

constexpr uint64_t kExamplesOfEachKind = 10;

std::string text_of(const ExternalTable& table, const Batch& rows, size_t row, size_t column) {
  if (rows[column].is_null(row)) return "NULL";
  const Type& type = table.columns[column].type;
  const std::string text = value_text(rows[column], row, type, table.zone);
  return type.is_numeric() ? text : excerpt(text);
}

std::string name_of(const ExternalTable& table, const plan::Columns& compared, const Batch& rows,
                    size_t row) {
  const bool has_key = !table.key.empty() && std::ranges::count(compared, table.key[0]) > 0;
  std::vector<std::string> parts;
  for (const size_t c : has_key ? table.key : compared)
    parts.push_back(table.columns[c].name + " = " + text_of(table, rows, row, c));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void tally(const TargetChanges& mending, const ExternalTable& table, const plan::Columns& compared,
           Findings::Table& found) {
  for (size_t row = 0; row < mending.deleted.rows; ++row) {
    if (found.extra++ < kExamplesOfEachKind)
      found.examples.push_back("extra: " + name_of(table, compared, mending.deleted, row));
  }
  for (size_t row = mending.replaced.rows; row < mending.written.rows; ++row) {
    if (found.missing++ < kExamplesOfEachKind)
      found.examples.push_back("missing: " + name_of(table, compared, mending.written, row));
  }
  for (uint32_t row = 0; row < mending.replaced.rows; ++row) {
    if (found.different++ >= kExamplesOfEachKind) continue;
    std::vector<std::string> parts;
    for (const size_t c : compared) {
      std::array<uint8_t, 1> differs{};
      mark_different(mending.replaced[c], {&row, 1}, mending.written[c], {&row, 1}, differs);
      if (differs[0] == 0) continue;
      parts.push_back(fmt::format("{} is {} and should be {}", table.columns[c].name,
                                  text_of(table, mending.replaced, row, c),
                                  text_of(table, mending.written, row, c)));
    }
    found.examples.push_back(fmt::format("different: {}: {}", name_of(table, compared, mending.written, row),
                                         fmt::join(parts, "; ")));
  }
}

std::string describe(const Findings& findings) {
  std::string text;
  for (const Findings::Table& table : findings.tables) {
    text += fmt::format("{}{}: {} rows, ", table.name, table.is_state ? " in the state" : "", table.rows);
    text += table.differences() == 0 ? "no differences\n"
                                     : fmt::format("{} missing, {} extra, {} different\n", table.missing,
                                                   table.extra, table.different);
    for (const std::string& example : table.examples) text += "  " + example + "\n";
  }
  for (const std::string& note : findings.notes) text += "note: " + note + "\n";
  if (has_left_differences(findings)) return text + "The differences are still there.\n";
  return findings.is_repaired ? text + "The differences are mended.\n" : text;
}

bool has_left_differences(const Findings& findings) {
  return !findings.is_repaired && std::ranges::any_of(findings.tables, [](const Findings::Table& table) {
    return table.differences() > 0;
  });
}

}  // namespace widen::upkeep
