#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "cli/commands.h"
#include "data/error.h"
#include "data/log_output.h"
#include "data/parallel.h"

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

void cluster(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--cluster", arguments.cluster,
                  "Share the facts' Kafka partitions with the other processes of that name")
      ->excludes("--until-caught-up")
      ->type_name("NAME");
}

void threads(CLI::App& command, Arguments& /*arguments*/) {
  command
      .add_option_function<size_t>("--threads", set_thread_count,
                                   "How many threads share the work. Default: the cores at hand")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

void status_page(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--http", arguments.http,
                  "Serve the status page, /metrics and /healthz. Without HOST, on loopback")
      ->type_name("[HOST:]PORT");
}

void log_format(CLI::App& command) {
  const auto choose = [](const std::string& format) {
    if (format == "json") log::use_json();
  };
  command.add_option_function<std::string>("--log-format", choose, "Of the lines on stderr. Default: text")
      ->check(CLI::IsMember({"text", "json"}).description(""))
      ->type_name("text|json");
}

void servers_and_facts(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--from", arguments.source_url,
                  "mysql://USER@HOST[:PORT]/DATABASE, with the password in $MYSQL_PASSWORD")
      ->required()
      ->type_name("URL");
  command.add_option("--fact", arguments.table, "The table to widen")->required()->type_name("TABLE");
  command
      .add_option("--to", arguments.target_url,
                  "ClickHouse as http[s]://[USER@]HOST:PORT[/DATABASE], or mysql://..., or sqlite:FILE")
      ->required()
      ->type_name("URL");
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

void repair(CLI::App& command, Arguments& arguments) {
  command.add_flag("--repair", arguments.repair, "Mend the differences, in the state and in the targets");
}

void destination(CLI::App& command, Arguments& arguments) {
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
    {"init",
     init,
     {servers_and_facts},
     "Print a pipeline that joins a MySQL table to all that its foreign keys lead to",
     "widen init --from mysql://widen@db/shop --fact orders --to http://olap:8123/dw > orders.sql"},
    {"check",
     check,
     {pipeline, until_caught_up},
     "Test a pipeline and its servers, print its plan, and write nothing",
     "widen check orders.sql"},
    {"run",
     run,
     {pipeline, until_caught_up, cluster, status_page, threads},
     "Run a pipeline until its input ends, or until SIGINT or SIGTERM",
     "widen run orders.sql --http 8080"},
    {"verify",
     verify,
     {pipeline, repair, threads},
     "Compute the targets anew from the sources, and list or mend the rows that differ",
     "widen verify orders.sql --repair"},
    {"rebuild",
     rebuild,
     {pipeline, status_page, threads},
     "Compute the targets into fresh tables, and switch to them. It applies a changed query",
     "widen rebuild orders.sql"},
    {"backup",
     backup,
     {pipeline, destination},
     "Copy the state, also while the pipeline runs",
     "widen backup orders.sql /backups/orders-monday"},
    {"lookup",
     lookup,
     {pipeline, row_to_look_up},
     "Print a dimension's row, or its history, as JSON Lines",
     "widen lookup orders.sql shop.products 7 --as-of '2025-03-15 12:00'"},
};

/// CLI11 would only say that a command is required.
void refuse_unknown_command(const std::string& word) {
  std::vector<std::string> names;
  for (const Command& command : kCommands) names.emplace_back(command.name);
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
  const std::string nearest = suggest(word, names);
  throw UsageError({}, "the first argument is not a command",
                   nearest.empty() ? "widen --help lists them, each with an example." : nearest);
}

}  // namespace

int dispatch(int argc, char** argv) {
  if (argc > 1) refuse_unknown_command(argv[1]);
  CLI::App app("Keeps real-time wide tables equal to the batch answer of their Flink SQL.", "widen");
  app.set_version_flag("--version", "widen " WIDEN_VERSION);
  app.require_subcommand(1);
  std::string examples = "Examples:";
  Arguments arguments;
  const Command* chosen = nullptr;
  for (const Command& command : kCommands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary);
    for (const Part add : command.parts) add(parser, arguments);
    log_format(parser);
    parser.footer(std::string("Example:\n  ") + command.example);
    examples += std::string("\n  ") + command.example;
    parser.callback([&] { chosen = &command; });
  }
  app.footer(examples + "\n\nwiden COMMAND --help lists a command's options.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (argc > 1) return app.exit(error) == 0 ? kExitDone : kExitUsage;
    std::cerr << app.help();
    return kExitUsage;
  }
  return chosen->action(arguments);
}

}  // namespace widen::cli
