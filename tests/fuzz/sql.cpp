// A pipeline's file is parsed or refused.

#include "fuzz.h"
#include "sql/parser.h"

void widen::fuzz(std::string_view input) {
  try {
    sql::parse(std::make_shared<const SqlFile>(SqlFile{"p.sql", std::string(input)}));
  } catch (const UsageError&) {
  }
}
