#!/usr/bin/env node
import { CommanderError } from "commander";
import { TrawlError } from "../shared/runtime/errors.ts";
import { createProgram } from "./program.ts";
import { saveStandardInput } from "./standard-input.ts";
import { tell } from "./terminal.ts";

const EXIT = { failure: 1, wrongRequest: 2 };

/** A failure is one line, in which a caret under an excerpt of a query would point at nothing. */
function withPlaceInLine(message: string): string {
  return message.replace(/\n(.*)\n( +)\^/, (_, line: string, indent: string) =>
    [...`\n${line}`].toSpliced(indent.length + 1, 0, ">>>").join(""),
  );
}

function fail(thrown: unknown): never {
  if (thrown instanceof CommanderError) process.exit(thrown.exitCode === 0 ? 0 : EXIT.wrongRequest);
  const error = TrawlError.from(thrown);
  tell(withPlaceInLine(error.message));
  if (process.env.TRAWL_DEBUG) console.error(error);
  process.exit(error.isWrongRequest ? EXIT.wrongRequest : EXIT.failure);
}

// A dependency's notice of its own plans is nothing that the user of a command can act on.
process.removeAllListeners("warning");
process.on("uncaughtException", fail);
process.stderr.on("error", () => {});

createProgram()
  .hook("preAction", (_, command) => saveStandardInput(command))
  .parseAsync()
  .catch(fail);
