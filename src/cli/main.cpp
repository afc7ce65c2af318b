#include <malloc.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "cli/commands.h"
#include "data/error.h"

namespace {

using namespace widen::cli;

/// Batches come and go many times a second. Keeping their memory spares a page fault for each page.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

int dispatch(int argc, char** argv) {
  CLI::App app("Keeps real-time wide tables equal to the batch answer of their Flink SQL.", "widen");
  app.set_version_flag("--version", "widen " WIDEN_VERSION);
  app.require_subcommand(1);
  Arguments arguments;
  CLI::App* run_command =
      app.add_subcommand("run", "Run a pipeline until its input ends, or until SIGINT or SIGTERM");
  CLI::App* check_command =
      app.add_subcommand("check", "Test a pipeline and its servers, print its plan, and write nothing");
  CLI::App* lookup_command =
      app.add_subcommand("lookup", "Print a dimension's row, or its history, as JSON Lines");
  for (CLI::App* command : {run_command, check_command, lookup_command}) {
    command->add_option("FILE", arguments.file, "The pipeline's SQL")->required()->type_name("");
    command
        ->add_option("--state", arguments.state,
                     "Where state lives. Default: FILE with .state for .sql, or nowhere if all sources are "
                     "finite files")
        ->type_name("DIR");
  }
  for (CLI::App* command : {run_command, check_command}) {
    command->add_flag("--until-caught-up", arguments.until_caught_up,
                      "Stop once all that the sources held at the start is in the targets");
  }
  lookup_command->add_option("TABLE", arguments.table, "A table or view that the pipeline reads")
      ->required()
      ->type_name("");
  lookup_command
      ->add_option("KEY", arguments.key,
                   "Its key. A compound key's parts are separate arguments, or joined by commas")
      ->required()
      ->type_name("");
  lookup_command->add_option("--as-of", arguments.as_of, "Print only the row that was valid then")
      ->type_name("TIME");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitDone : kExitUsage;
  }
  if (lookup_command->parsed()) return lookup(arguments);
  return run_command->parsed() ? run(arguments) : check(arguments);
}

}  // namespace

int main(int argc, char** argv) {
  keep_freed_memory();
  // A closed connection and a file at its size limit are errors to report, not reasons to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return dispatch(argc, argv);
  } catch (const widen::UsageError& error) {
    std::cerr << error.what() << '\n';
    return kExitUsage;
  } catch (const std::bad_alloc&) {
    std::cerr << "out of memory.\n  What was committed is safe. Run again with more memory.\n";
    return kExitFailed;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return kExitFailed;
  }
}
