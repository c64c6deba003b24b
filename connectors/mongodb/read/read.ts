import { notSupported } from "../../../shared/runtime/errors.ts";
import type { Access } from "../../../shared/storage/open-storage.ts";
import type { ReadTask, SourceBatch } from "../../source.ts";
import { checkAllowed } from "../allow-list.ts";
import { DocumentDecoder } from "../bson/row-decoder.ts";
import { readChanges } from "../changes/read.ts";
import { CATCH_UP_TIMEOUT_MS } from "../options.ts";
import type { PinnedServer } from "../server/deployment.ts";
import { explainFailure, isSnapshotGone } from "../server/failure.ts";
import { unlessAborted } from "../server/interrupt.ts";
import { borrowDeployment, giveBack } from "../server/shared-deployments.ts";
import { awaitTime, timeOf } from "../server/snapshot.ts";
import type { MongoSpec, MongoUnit } from "../spec.ts";
import { namespaceOf } from "../uri.ts";
import { Batcher } from "./batcher.ts";
import { type Reading, readDocuments } from "./documents.ts";
import { DistinctKeyPosition, END_OF_UNIT, KeyPosition, type ReadPosition, ReplayPosition } from "./position.ts";
import { inByteOrder } from "./spool.ts";

const VERSIONS: readonly number[] = [1, 2];

export async function* readUnit(
  { cursor, ...task }: ReadTask<MongoSpec, MongoUnit>,
  { allow, signal }: Access,
): AsyncGenerator<SourceBatch> {
  const { spec, unit } = task;
  if (!VERSIONS.includes(spec.v) || !VERSIONS.includes(unit.v)) {
    throw notSupported("This worker is too old for this MongoDB plan. Upgrade it.");
  }
  checkAllowed(spec.uri, allow);
  if (Buffer.compare(cursor, END_OF_UNIT) === 0) return;
  const deployment = borrowDeployment(spec.uri);
  let isSound = true;
  try {
    const server = await unlessAborted(deployment.pin(), signal);
    await unlessAborted(awaitSecondary(server, spec), signal);
    yield* readPastSnapshot({ ...task, server, signal }, cursor);
  } catch (error) {
    isSound = false;
    throw explainFailure(error, spec.uri);
  } finally {
    if (isSound) giveBack(spec.uri, deployment);
    else await deployment.close();
  }
}

/** Goes on from the last batch without the snapshot, if that is gone and the plan allows it. */
async function* readPastSnapshot(reading: Reading, cursor: Uint8Array): AsyncGenerator<SourceBatch> {
  const { spec, unit } = reading;
  const read = unit.changes === undefined ? readRange : readChanges;
  let reached = cursor;
  try {
    for await (const batch of read(reading, cursor)) {
      reached = batch.next;
      yield batch;
    }
  } catch (error) {
    if (!spec.outlastsSnapshot || spec.snapshot === undefined || !isSnapshotGone(error)) throw error;
    reading.count?.("units past the snapshot", 1);
    yield* read({ ...reading, spec: { ...spec, snapshot: undefined, notBefore: spec.snapshot } }, reached);
  }
}

function readRange(reading: Reading, cursor: Uint8Array): AsyncGenerator<SourceBatch> {
  const { spec, selection } = reading;
  const position = positionAt(cursor, spec);
  const replies = readDocuments(reading, position.after);
  const decoder = new DocumentDecoder(selection.fields, { ...spec, namespace: namespaceOf(spec.uri) });
  return new Batcher(decoder, position).all(spec.resume === "spool" ? inByteOrder(replies) : replies);
}

/** The query itself would wait for a secondary that lags, but without a limit. */
async function awaitSecondary(server: PinnedServer, spec: MongoSpec): Promise<void> {
  const time = timeOf(spec);
  if (time === undefined || server.readPreference.mode === "primary") return;
  const { uri, catchUpTimeoutMs = CATCH_UP_TIMEOUT_MS } = spec;
  await awaitTime(server, { database: uri.database, name: uri.collection }, time, "local", catchUpTimeoutMs);
}

function positionAt(cursor: Uint8Array, { resume, uri, usesIndex, snapshot }: MongoSpec): ReadPosition {
  if (resume === "replay" || resume === "spool") return new ReplayPosition(cursor, namespaceOf(uri));
  if (usesIndex && snapshot === undefined) return new DistinctKeyPosition(cursor, false);
  return new KeyPosition(cursor, resume === "repeated key");
}
