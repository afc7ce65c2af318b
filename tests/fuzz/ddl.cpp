// Each line is a MySQL statement about one table. Nothing may throw.
#include <absl/strings/str_split.h>

#include "formats/mysql/alteration.h"
#include "formats/mysql/column_values.h"
#include "fuzz.h"

void widen::fuzz(std::string_view input) {
  using namespace mysql;
  const Dialect dialect{[](const std::string&, const std::string&) { return "utf8mb4_general_ci"; }};
  const Quoting quoting{input.size() % 2 == 0, input.size() % 3 != 0};
  TableDefinition table;
  for (const auto line : absl::StrSplit(absl::string_view(input.data(), input.size()), '\n')) {
    for (const Effect& effect : effects_of(Tokens({line.data(), line.size()}, quoting), "shop")) {
      if (effect.kind == Effect::Kind::Create) table = {.name = effect.table};
      const std::optional<TableDefinition> next = altered(table, effect.alteration, dialect);
      if (!next) continue;
      for (const ColumnDefinition& column : next->columns) {
        const ColumnPtr value = default_of(column);
        expect(!value || value->size() == 1, "a default is one value");
        if (const auto was = table.find(column.name)) keeps_values(table.columns[*was], column);
      }
      table = *next;
    }
  }
}
