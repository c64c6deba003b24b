import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { addClusterCommand } from "./commands/cluster.ts";
import { addCompactCommand } from "./commands/compact.ts";
import { addInspectCommands } from "./commands/inspect.ts";
import { addJobCommands } from "./commands/jobs.ts";
import { addLoadCommand } from "./commands/load.ts";
import { addScanCommand } from "./commands/scan.ts";
import { addServerCommands } from "./commands/servers.ts";
import { addSqlCommand } from "./commands/sql.ts";
import { addWorkersCommand } from "./commands/workers.ts";
import { addHelpExamples } from "./help-examples.ts";
import { tell } from "./terminal.ts";

/** Throws a CommanderError where commander would exit. */
export function createProgram(): Command {
  const program = new Command("trawl")
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/^\[options\] ?/, "")}`,
    })
    .configureOutput({
      outputError: (text) =>
        tell(
          text
            .replace(/^error: /, "")
            // The value of a misspelt flag may be a secret.
            .replace(/^(unknown option '[^='\s]*)=.*'/s, "$1'")
            .trim()
            .replaceAll("\n", " "),
        ),
    });
  addScanCommand(program);
  addSqlCommand(program);
  addLoadCommand(program);
  addCompactCommand(program);
  addInspectCommands(program);
  addJobCommands(program);
  addWorkersCommand(program);
  addClusterCommand(program);
  addServerCommands(program);
  addHelpExamples(program);
  return program;
}
