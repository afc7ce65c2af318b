#include "cli/command_line.h"

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace widen::cli {
namespace {

/// Adds an argument or an option to a command.
using Part = void (*)(CLI::App& command, Arguments& arguments);

void pipeline(CLI::App& command, Arguments& arguments) {
  command.add_option("FILE", arguments.file, "The pipeline's SQL")->required()->type_name("");
  command
      .add_option("--state", arguments.state,
                  "Where state lives. Default: FILE with .state for .sql, or nowhere if all sources are "
                  "finite files")
      ->type_name("DIR");
}

void until_caught_up(CLI::App& command, Arguments& arguments) {
  command.add_flag("--until-caught-up", arguments.until_caught_up,
                   "Stop once all that the sources held at the start is in the targets");
}

void row_to_look_up(CLI::App& command, Arguments& arguments) {
  command.add_option("TABLE", arguments.table, "A table or view that the pipeline reads")
      ->required()
      ->type_name("");
  command
      .add_option("KEY", arguments.key,
                  "Its key. A compound key's parts are separate arguments, or joined by commas")
      ->required()
      ->type_name("");
  command.add_option("--as-of", arguments.as_of, "Print only the row that was valid then")->type_name("TIME");
}

[[maybe_unused]] void repair(CLI::App& command, Arguments& arguments) {
  command.add_flag("--repair", arguments.repair, "Mend the differences, in the state and in the targets");
}

[[maybe_unused]] void destination(CLI::App& command, Arguments& arguments) {
  command.add_option("DESTINATION", arguments.destination, "A new folder for the copy")
      ->required()
      ->type_name("");
}

struct Command {
  const char* name;
  int (*action)(const Arguments& arguments);
  std::vector<Part> parts;
  const char* summary;
  const char* example;
};

const std::vector<Command> kCommands = {
    {"check",
     check,
     {pipeline, until_caught_up},
     "Test a pipeline and its servers, print its plan, and write nothing",
     "widen check orders.sql"},
    {"run",
     run,
     {pipeline, until_caught_up},
     "Run a pipeline until its input ends, or until SIGINT or SIGTERM",
     "widen run orders.sql"},
    {"lookup",
     lookup,
     {pipeline, row_to_look_up},
     "Print a dimension's row, or its history, as JSON Lines",
     "widen lookup orders.sql shop.products 7 --as-of '2025-03-15 12:00'"},
};

}  // namespace

int dispatch(int argc, char** argv) {
  CLI::App app("Keeps real-time wide tables equal to the batch answer of their Flink SQL.", "widen");
  app.set_version_flag("--version", "widen " WIDEN_VERSION);
  app.require_subcommand(1);
  Arguments arguments;
  const Command* chosen = nullptr;
  for (const Command& command : kCommands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary);
    for (const Part add : command.parts) add(parser, arguments);
    parser.footer(std::string("Example:\n  ") + command.example);
    parser.callback([&] { chosen = &command; });
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitDone : kExitUsage;
  }
  return chosen->action(arguments);
}

}  // namespace widen::cli
