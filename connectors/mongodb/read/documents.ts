// One query of a unit, and the checks that no document goes missing from it.
import type { Document } from "mongodb";
import { sourceChanged, sourceUnavailable, type TrawlError } from "../../../shared/runtime/errors.ts";
import type { ReadTask } from "../../source.ts";
import type { BsonKey } from "../bson/key.ts";
import { type Documents, sizeOf } from "../bson/layout.ts";
import { listNamespaces, uuidOf } from "../server/catalog.ts";
import type { PinnedServer } from "../server/deployment.ts";
import { readReplies } from "../server/raw-cursor.ts";
import type { MongoSpec, MongoUnit } from "../spec.ts";
import { namespaceOf } from "../uri.ts";
import { requestFor } from "./query.ts";

export interface Reading extends Omit<ReadTask<MongoSpec, MongoUnit>, "cursor"> {
  readonly server: PinnedServer;
  readonly signal: AbortSignal;
  /** A further condition on the documents. */
  readonly only?: Document;
}

/** Fails where the server would let documents go missing without an error. */
export async function* readDocuments(reading: Reading, after?: BsonKey): AsyncGenerator<Documents> {
  const { server, spec, unit, selection, signal, count, only } = reading;
  const { uuid, listedUuid, uri, maxCursorAgeMs } = spec;
  const expected = selection.predicate.kind === "constant" ? selection.limit : undefined;
  const mayAge = maxCursorAgeMs === undefined || spec.snapshot !== undefined;
  const deadline = mayAge ? Number.POSITIVE_INFINITY : performance.now() + maxCursorAgeMs;
  let isEmpty = true;
  for await (const documents of readReplies(server, { ...requestFor(spec, unit, after, only), expected }, signal)) {
    if (performance.now() > deadline) throw cursorTooOld(uri);
    isEmpty &&= documents.starts.length === 0;
    count?.("documents", documents.starts.length);
    count?.("bson bytes", sizeOf(documents));
    yield documents;
  }
  const db = server.client.db(uri.database);
  // A query takes a dropped namespace for an empty one, and another collection of the same name for the planned one.
  const isGone =
    listedUuid === undefined
      ? isEmpty && uuid === undefined && (await listNamespaces(db, uri.collection)).length === 0
      : (await uuidOf(db, uri.collection)) !== listedUuid;
  if (!isGone) return;
  throw sourceChanged(`${namespaceOf(uri)} was dropped, renamed or replaced during the scan. Scan it again.`);
}

/** The next attempt resumes with a new cursor. */
function cursorTooOld(uri: MongoSpec["uri"]): TrawlError {
  return sourceUnavailable(
    `A read of ${namespaceOf(uri)} took so long that, before MongoDB 8.2, a secondary may have deleted moved documents ` +
      "under it. Scan with a snapshot, or with readPreference=primary.",
  );
}
