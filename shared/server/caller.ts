import { noSuchJob } from "../jobs/encoding.ts";
import { TrawlError } from "../runtime/errors.ts";

/** Who sent a request, as its token shows. */
export interface Caller {
  /** A name from `--users`. The cluster's own token has none, and nor has any caller of a server without a token. */
  readonly user?: string;
  /** May see, read and cancel every job. */
  readonly isAdmin: boolean;
  /** Aborts, with the error to send, when the token stops being valid. A call that stays open must then end. */
  readonly revoked?: AbortSignal;
}

export const ADMINISTRATOR: Caller = { isAdmin: true };

/** Whether a job, a ticket or a handle is the caller's to use. */
export function mayUse(caller: Caller, owned: { readonly user?: string }): boolean {
  return caller.isAdmin || (owned.user !== undefined && owned.user === caller.user);
}

export function checkHolder(caller: Caller, owned: { readonly user?: string }, what: string): void {
  if (!mayUse(caller, owned)) throw new TrawlError("NOT_ALLOWED", `This ${what} was given to another user.`);
}

/** Another user's job gets the same error as one that does not exist, so that nobody can probe for ids. */
export function ownJob<Job extends { readonly id: string; readonly user?: string }>(caller: Caller, job: Job): Job {
  return mayUse(caller, job) ? job : noSuchJob(job.id);
}
