import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import { TrawlError } from "../runtime/errors.ts";
import { ADMINISTRATOR, type Caller } from "./caller.ts";

const ADVICE = 'Set TRAWL_TOKEN, or send "authorization: Bearer TOKEN".';

/** What every server knows of a user. What the user may reach is known only to coordinators, which plan. */
export interface Account {
  readonly name: string;
  readonly tokenHash: string;
  readonly isAdmin: boolean;
  readonly maxSlots?: number;
}

interface Admitted {
  readonly caller: Caller;
  readonly revoker: AbortController;
}

export function hashOfToken(token: string): string {
  return createHash("sha256").update(token).digest("hex");
}

export function bearerOf(header: string | undefined): string | undefined {
  return /^bearer +(.+)$/i.exec(header ?? "")?.[1];
}

/** Tells who a token belongs to. It compares only hashes, so the time that it takes says nothing about any token. */
export class Gate {
  private readonly ownHash?: string;
  private byHash = new Map<string, Admitted>();
  private byName = new Map<string, Account>();

  constructor(clusterToken?: string) {
    this.ownHash = clusterToken === undefined ? undefined : hashOfToken(clusterToken);
  }

  get hasUsers(): boolean {
    return this.byName.size > 0;
  }

  /** Whether it lets everyone in, as the administrator. */
  get isOpen(): boolean {
    return this.ownHash === undefined && !this.hasUsers;
  }

  maxSlotsOf(user: string | undefined): number | undefined {
    return user === undefined ? undefined : this.byName.get(user)?.maxSlots;
  }

  /** Takes an `authorization` header, and throws UNAUTHENTICATED unless its token is known. */
  admit(header: string | undefined): Caller {
    if (this.isOpen) return ADMINISTRATOR;
    const token = bearerOf(header);
    const hash = token && hashOfToken(token);
    const caller = hash && (hash === this.ownHash ? ADMINISTRATOR : this.byHash.get(hash)?.caller);
    if (caller) return caller;
    const problem = token === undefined ? "This server needs a token" : "The token is wrong";
    const advice =
      this.ownHash === undefined ? "This worker lacks TRAWL_TOKEN, which a cluster with users needs." : ADVICE;
    throw new TrawlError("UNAUTHENTICATED", `${problem}. ${advice}`);
  }

  /** Ends the open calls of every token that is gone, or now stands for another user or role. */
  replace(accounts: readonly Account[]): void {
    const before = this.byHash;
    this.byName = new Map(accounts.map((account) => [account.name, account]));
    this.byHash = new Map(accounts.map((account) => [account.tokenHash, admitted(account, before)]));
    const revoked = new TrawlError("UNAUTHENTICATED", "The token has been revoked.");
    for (const [hash, old] of before) if (this.byHash.get(hash) !== old) old.revoker.abort(revoked);
  }
}

function admitted({ name, tokenHash, isAdmin }: Account, before: ReadonlyMap<string, Admitted>): Admitted {
  const old = before.get(tokenHash);
  if (old?.caller.user === name && old.caller.isAdmin === isAdmin) return old;
  const revoker = new AbortController();
  setMaxListeners(0, revoker.signal);
  return { caller: { user: name, isAdmin, revoked: revoker.signal }, revoker };
}
