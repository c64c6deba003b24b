// How workers learn the users. They have no file: each coordinator announces what it has read from its own.
import type { Bus, Roster } from "../dispatch/bus.ts";
import { type Cancel, type Clock, every } from "../runtime/clock.ts";
import type { Account } from "./gate.ts";

const ANNOUNCE_MS = 1_000;
/** A coordinator that has missed this many announcements no longer has a say. */
const MAX_SILENT_TICKS = 5;

/** Sends the accounts when they change or a worker asks, and in between only says which are current. */
export class RosterAnnouncer {
  private roster: Roster;
  private readonly cleanUps: Cancel[];

  constructor(
    private readonly clock: Clock,
    private readonly bus: Bus,
    coordinator: string,
    accounts: readonly Account[],
  ) {
    // A coordinator that has no users gives way to any that has some.
    this.roster = { coordinator, readAt: accounts.length > 0 ? clock.now() : 0, accounts };
    this.cleanUps = [
      every(clock, ANNOUNCE_MS, () => bus.publish("roster", { ...this.roster, accounts: undefined })),
      bus.subscribe("roster-call", () => bus.publish("roster", this.roster)),
    ];
    bus.publish("roster", this.roster);
  }

  replace(accounts: readonly Account[]): void {
    this.roster = { ...this.roster, readAt: Math.max(this.clock.now(), this.roster.readAt + 1), accounts };
    this.bus.publish("roster", this.roster);
  }

  close(): void {
    for (const cleanUp of this.cleanUps) cleanUp();
  }
}

/** Follows the live coordinator that read its file last. With no coordinator alive, the last accounts stay. */
export function followRoster(clock: Clock, bus: Bus, onAccounts: (accounts: readonly Account[]) => void): Cancel {
  let current: Roster | undefined;
  let silentTicks = 0;
  let hasAsked = true;
  const hear = (roster: Roster): void => {
    const isCurrent = roster.coordinator === current?.coordinator && roster.readAt === current.readAt;
    if (isCurrent) silentTicks = 0;
    if (isCurrent || (current !== undefined && roster.readAt <= current.readAt && silentTicks <= MAX_SILENT_TICKS))
      return;
    if (roster.accounts !== undefined) {
      [current, silentTicks] = [roster, 0];
      onAccounts(roster.accounts);
    } else if (!hasAsked) {
      hasAsked = true;
      bus.publish("roster-call", {});
    }
  };
  const tick = (): void => {
    silentTicks++;
    hasAsked = false;
  };
  const cleanUps = [bus.subscribe("roster", hear), every(clock, ANNOUNCE_MS, tick)];
  bus.publish("roster-call", {});
  return () => {
    for (const cleanUp of cleanUps) cleanUp();
  };
}
