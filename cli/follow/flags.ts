// The flags of a command that can follow its source's changes.
import type { Command } from "commander";
import { absolute } from "../../connectors/paths.ts";
import { CONNECTORS } from "../../connectors/registry.ts";
import type { ScanRequest } from "../../shared/jobs/request.ts";
import { invalidRequest } from "../../shared/runtime/errors.ts";
import { duration } from "../flag-values.ts";

export interface FollowFlags {
  follow?: boolean;
  state?: string;
  poll?: number;
  profile?: boolean;
}

export function addFollowFlags(command: Command, description: string): Command {
  return command
    .option("--follow", description)
    .option("--state <uri>", "the folder in which --follow keeps its position", (text) => absolute(text))
    .option("--poll <time>", "how often --follow looks for changes (default: 1s)", duration);
}

export function checkFollowFlags({ follow, state, poll, profile }: FollowFlags, { options }: ScanRequest): void {
  if (follow && profile) throw invalidRequest("--follow has no end to profile. Leave out --profile.");
  if (follow) return;
  const followOptions = [...CONNECTORS.values()].flatMap(({ givesChanges }) => givesChanges?.options ?? []);
  const stray = followOptions.find((name) => name in options);
  if (stray !== undefined) throw invalidRequest(`-o ${stray} needs --follow.`);
  if ((state ?? poll) !== undefined) throw invalidRequest("--state and --poll need --follow.");
}
