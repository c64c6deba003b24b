// The driver's and the server's errors as ours. A server's own words may quote a document, so only its codes pass.
import {
  MongoAPIError,
  MongoCompatibilityError,
  MongoError,
  MongoMissingDependencyError,
  MongoNetworkError,
  MongoNetworkTimeoutError,
  MongoParseError,
  MongoServerError,
  MongoServerSelectionError,
} from "mongodb";
import {
  invalidRequest,
  limitExceeded,
  messageOf,
  notSupported,
  sourceChanged,
  sourceUnavailable,
  TrawlError,
} from "../../../shared/runtime/errors.ts";
import { redactUris } from "../../../shared/runtime/redact.ts";
import { type MongoUri, namespaceOf, parameterOf } from "../uri.ts";

export const CODE = {
  unauthorized: 13,
  authenticationFailed: 18,
  maxTimeExpired: 50,
  readPreferenceUnmet: 133,
  cappedPositionLost: 136,
  planKilled: 175,
  snapshotTooOld: 239,
  snapshotUnavailable: 246,
  staleChunkHistory: 250,
  migrationConflict: 272,
  mechanismUnavailable: 334,
  otherCollection: 361,
  /** What Atlas answers in place of 13 and 18. */
  atlas: 8000,
};

/** Elections, shutdowns, lost cursors, moved chunks and broken links between servers: a new attempt may succeed. */
const PASSING_CODES = new Set([
  6, 7, 43, 63, 89, 91, 134, 150, 189, 202, 237, 249, 262, 358, 384, 462, 9001, 10107, 11600, 11601, 11602, 13388,
  13435, 13436,
]);

export function isDenied(thrown: unknown): boolean {
  if (!(thrown instanceof MongoServerError)) return false;
  return thrown.code === CODE.unauthorized || (thrown.code === CODE.atlas && !/auth\w* failed/i.test(thrown.message));
}

/** Whether the server could read the collection as it is now, but not at the snapshot. */
export function isSnapshotGone(thrown: unknown): boolean {
  const codes = [CODE.snapshotTooOld, CODE.snapshotUnavailable, CODE.staleChunkHistory, CODE.migrationConflict];
  return thrown instanceof MongoServerError && codes.includes(thrown.code as number);
}

/** For `catch` on a request that is optional: gives undefined if the server refuses it, for any reason. */
export function unlessRefused(thrown: unknown): undefined {
  if (thrown instanceof MongoServerError) return undefined;
  throw thrown;
}

export function explainFailure(thrown: unknown, uri: MongoUri): TrawlError {
  if (thrown instanceof MongoServerError) return serverFailure(thrown, uri);
  // Node names no system call when it notices by itself that the other side has closed a socket.
  const isSystemError =
    thrown instanceof Error &&
    ("syscall" in thrown || ("code" in thrown && (thrown.code === "EPIPE" || thrown.code === "ECONNRESET")));
  if (thrown instanceof MongoError || isSystemError) return clientFailure(thrown, uri);
  return TrawlError.from(thrown);
}

function serverFailure(error: MongoServerError, uri: MongoUri): TrawlError {
  const subject = namespaceOf(uri) || "its databases";
  const code = `code ${error.code}${error.codeName ? `, ${error.codeName}` : ""}`;
  if (isDenied(error)) {
    const remedy = uri.login ? "Grant the user the read role." : "Put a user name and password in the URI.";
    return new TrawlError("ACCESS_DENIED", `MongoDB does not allow reading ${subject} (${code}). ${remedy}`);
  }
  const interrupted = sourceUnavailable(`MongoDB interrupted the reading of ${subject} (${code}).`);
  switch (error.code) {
    case CODE.atlas:
    case CODE.mechanismUnavailable:
    case CODE.authenticationFailed: {
      const source = parameterOf(uri, "authSource") ?? uri.database ?? "admin";
      const remedy = `Check them, and that the user belongs to database "${source}"; ?authSource= names another.`;
      return new TrawlError(
        "UNAUTHENTICATED",
        `Authentication failed: MongoDB refused the user name or password (${code}). ${remedy}`,
      );
    }
    case CODE.snapshotTooOld:
      return sourceChanged(
        `The snapshot of ${subject} expired during the scan (${code}). Raise the server's ` +
          "minSnapshotHistoryWindowInSeconds, or scan with -o mongodb.snapshot=off.",
      );
    case CODE.planKilled:
    case CODE.otherCollection:
      // From MongoDB 8.2 on, a secondary ends a read rather than delete a moved chunk under it.
      if (error.message.includes("orphan range cleanup")) return interrupted;
      return sourceChanged(`${subject} was dropped, renamed or replaced during the scan (${code}). Scan it again.`);
    case CODE.snapshotUnavailable:
    case CODE.staleChunkHistory:
    case CODE.migrationConflict:
      return sourceChanged(
        `${subject} was replaced, altered, sharded or moved during the scan, and MongoDB can no longer read its ` +
          `snapshot (${code}). Scan it again.`,
      );
    case CODE.cappedPositionLost:
      return sourceChanged(
        `${subject} is capped, and documents were overwritten before they were read (${code}). Scan it again.`,
      );
    case CODE.maxTimeExpired:
      return limitExceeded(`A query of ${subject} ran out of time (${code}). Raise mongodb.query-timeout-ms.`);
    case CODE.readPreferenceUnmet:
      return sourceUnavailable(`No member of a shard of ${subject} matches the read preference (${code}).`);
    default:
      if (PASSING_CODES.has(error.code as number)) return interrupted;
      return notSupported(`MongoDB failed to read ${subject} (${code}). The server's log has the details.`);
  }
}

function clientFailure(error: Error, uri: MongoUri): TrawlError {
  const server = `MongoDB at ${uri.hosts.join(",")}`;
  const words = withoutSecrets(messageOf(error), uri).replace(/\.$/, "");
  if (error instanceof MongoServerSelectionError) {
    const members = [...(error.reason?.servers.values() ?? [])];
    if (members.some((member) => member.isReadable)) {
      const remedy = "Check its mode, tags and staleness. Planning also needs a primary.";
      return sourceUnavailable(`No member of ${server} matches the read preference (${words}). ${remedy}`);
    }
  } else if (error instanceof MongoNetworkTimeoutError) {
    return sourceUnavailable(`${server} did not answer in time (${words}). See mongodb.read-timeout-ms.`);
  } else if (error instanceof MongoCompatibilityError || error instanceof MongoMissingDependencyError) {
    return notSupported(`Cannot use ${server}: ${words}.`);
  } else if (error instanceof MongoParseError || error instanceof MongoAPIError || "path" in error) {
    return invalidRequest(`The MongoDB URI or its options are wrong: ${words}.`);
  } else if (error instanceof MongoNetworkError) {
    return sourceUnavailable(`The connection to ${server} failed: ${words}.`);
  }
  return sourceUnavailable(`Cannot reach ${server}: ${words}. Check the address, and that it is running.`);
}

/** The driver quotes a parameter that it cannot parse. */
function withoutSecrets(text: string, { parameters }: MongoUri): string {
  const secrets = parameters.filter(([name, value]) => value !== "" && /password|passphrase|properties/.test(name));
  return secrets.reduce((rest, [, value]) => rest.replaceAll(value, "***"), redactUris(text));
}
