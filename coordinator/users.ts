// The file of --users: who may call a cluster, and what each may do.
import { z } from "zod";
import { invalidRequest, TrawlError } from "../shared/runtime/errors.ts";
import { didYouMean } from "../shared/runtime/nearest.ts";
import { headerSecret } from "../shared/runtime/secrets.ts";
import { type Account, hashOfToken } from "../shared/server/gate.ts";
import { parseSettingsFile, type Reach } from "./planning/catalogs.ts";

/** With these, all accounts fit one message of NATS. */
const MAX_USERS = 3_000;
const MAX_NAME_BYTES = 100;
const HASHED = /^sha-?256:/i;

const limit = z.int().positive().optional();
const USERS = z.record(
  z.string(),
  z.strictObject({
    token: z.string(),
    allow: z.array(z.string()).optional(),
    catalogs: z.array(z.string()).optional(),
    write: z.boolean().optional(),
    admin: z.boolean().default(false),
    maxSlots: limit,
    maxJobs: limit,
  }),
);
type Entry = z.infer<typeof USERS>[string];

export interface User extends Account {
  readonly reach: Reach;
  readonly maxJobs?: number;
}

/** All that a coordinator's flags and files say about who may do what. */
export interface Access {
  /** That of the cluster's own token. */
  readonly reach: Reach;
  readonly users: ReadonlyMap<string, User>;
}

export function parseUsers(text: string, server: Reach, clusterToken: string | undefined): Map<string, User> {
  if (clusterToken === undefined)
    throw invalidRequest("--users needs TRAWL_TOKEN on every server, as the servers' and the administrator's token.");
  const entries = Object.entries(parseSettingsFile("--users", USERS, text));
  if (entries.length > MAX_USERS) throw wrong(`It has more than ${MAX_USERS} users.`);
  const users = entries.map(([name, entry]) => userOf(name, entry, server));
  const owners = new Map([[hashOfToken(clusterToken), "TRAWL_TOKEN"]]);
  for (const { name, tokenHash } of users) {
    const owner = owners.get(tokenHash);
    if (owner !== undefined) throw wrong(`User "${name}" has the same token as ${owner}.`);
    owners.set(tokenHash, `user "${name}"`);
  }
  return new Map(users.map((user) => [user.name, user]));
}

/** Throws for a user who has been removed since the request came. */
export function reachOf({ reach, users }: Access, name: string | undefined): Reach {
  const found = name === undefined ? reach : users.get(name)?.reach;
  if (found === undefined) throw new TrawlError("UNAUTHENTICATED", `This coordinator has no user "${name}".`);
  return found;
}

export function accountsOf({ users }: Access): Account[] {
  return [...users.values()].map(({ name, tokenHash, isAdmin, maxSlots }) => ({ name, tokenHash, isAdmin, maxSlots }));
}

/** What an entry leaves out, a user does not get, and an administrator gets as the cluster's own token has it. */
function userOf(name: string, entry: Entry, server: Reach): User {
  if (!/^\S(.*\S)?$/.test(name) || /\p{C}/u.test(name) || Buffer.byteLength(name) > MAX_NAME_BYTES) {
    const rule = `A name has 1 to ${MAX_NAME_BYTES} bytes, no control character, and no space at its ends`;
    throw wrong(`${rule}, unlike ${JSON.stringify(name.slice(0, MAX_NAME_BYTES))}.`);
  }
  const { admin: isAdmin, maxSlots, maxJobs } = entry;
  const all = server.catalogs ?? {};
  const unknown = entry.catalogs?.find((catalog) => !Object.hasOwn(all, catalog));
  if (unknown !== undefined) {
    const hint = didYouMean(unknown, Object.keys(all));
    throw wrong(`User "${name}" has the catalog "${unknown}", which --catalogs does not define.${hint}`);
  }
  const usual = isAdmin ? { allow: server.allow ?? (server.catalogs && []), catalogs: server.catalogs } : { allow: [] };
  const own = entry.catalogs && Object.fromEntries(entry.catalogs.map((catalog) => [catalog, all[catalog]]));
  const reach = {
    allow: entry.allow ?? usual.allow,
    catalogs: own ?? usual.catalogs,
    isReadOnly: !(entry.write ?? isAdmin),
  };
  return { name, tokenHash: tokenHashOf(name, entry.token), isAdmin, maxSlots, maxJobs, reach };
}

function tokenHashOf(name: string, written: string): string {
  const token = headerSecret(`The token of user "${name}"`, written) ?? "";
  // sha256sum prints a dash after the hash of its standard input.
  const hash = HASHED.test(token) ? token.replace(HASHED, "").replace(/ +-$/, "").toLowerCase() : hashOfToken(token);
  if (!/^[\da-f]{64}$/.test(hash))
    throw wrong(`The token of user "${name}" needs 64 hexadecimal digits after sha256:.`);
  if (hash === hashOfToken("")) throw wrong(`The token of user "${name}" is empty.`);
  return hash;
}

function wrong(why: string): TrawlError {
  return invalidRequest(`The file of --users is wrong. ${why}`);
}
