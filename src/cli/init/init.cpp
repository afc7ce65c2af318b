#include <cstring>

#include "cli/commands.h"
#include "cli/init/draft.h"
#include "data/log.h"

namespace widen::cli {
namespace {

ExternalTable table_in(const Catalog& catalog, const std::string& name) {
  ExternalTable table{.name = catalog.database + "." + name, .in_catalog = true};
  for (const auto& [option, value] : catalog.options) table.options.set({option, value});
  if (catalog.password) table.options.set({"password", catalog.password->value});
  table.options.rename("type", "connector");
  table.options.set({"table-name", name});
  return table;
}

}  // namespace

int init(const Arguments& arguments) {
  const Catalog source = source_catalog(arguments.source_url);
  const Catalog target = target_catalog(arguments.target_url);
  const std::string own_prefix = source.database + ".";
  const std::string facts =
      arguments.table.substr(arguments.table.starts_with(own_prefix) ? own_prefix.size() : 0);

  const mysql::Snowflake snowflake = mysql::find_snowflake(table_in(source, facts));
  fmt::print("{}", draft_pipeline(snowflake, source, target));
  if (std::fflush(stdout) != 0)
    throw RunError(fmt::format("cannot write the pipeline: {}", std::strerror(errno)));
  log::info("wrote a pipeline for {} with {} joins", facts, snowflake.members.size() - 1);
  for (const Catalog* catalog : {&source, &target}) {
    if (catalog->password) log::info("it reads a password from ${}", catalog->password->variable);
  }
  return kExitDone;
}

}  // namespace widen::cli
