import { createHash } from "node:crypto";
import type { Pin } from "../model/spec.ts";
import type { MetadataJson } from "./json.ts";

export const SNAPSHOT_VERSION = 3;

/** A file under `manifest/`. */
export interface ManifestListRef {
  readonly name: string;
  readonly size?: number;
}

export interface Snapshot {
  readonly id: number;
  /** The snapshot or tag file that it came from. */
  readonly pin: Pin;
  readonly schemaId: number;
  readonly commitUser?: string;
  readonly commitKind: string;
  readonly timeMillis: number;
  readonly watermark?: number;
  /** Stored rows, before merging. */
  readonly recordCount?: number;
  readonly base: ManifestListRef;
  readonly delta: ManifestListRef;
  readonly changelog?: ManifestListRef;
  readonly indexManifest?: string;
  readonly nextRowId?: number;
  readonly properties: Readonly<Record<string, string>>;
  /** All that the file says, for what only few reads need. */
  readonly json: MetadataJson;
}

export function parseSnapshot(json: MetadataJson, pin: Pin): Snapshot {
  json.version(SNAPSHOT_VERSION);
  const list = (key: string): ManifestListRef => ({ name: json.text(key), size: json.optionalNumber(`${key}Size`) });
  const watermark = json.optionalNumber("watermark");
  return {
    id: json.number("id"),
    pin,
    schemaId: json.number("schemaId"),
    commitUser: json.optionalText("commitUser"),
    commitKind: json.text("commitKind"),
    timeMillis: json.number("timeMillis"),
    // Flink commits the lowest long when it has seen no watermark.
    watermark: watermark === -(2 ** 63) ? undefined : watermark,
    recordCount: json.optionalNumber("totalRecordCount"),
    base: list("baseManifestList"),
    delta: list("deltaManifestList"),
    changelog: json.has("changelogManifestList") ? list("changelogManifestList") : undefined,
    indexManifest: json.optionalText("indexManifest"),
    nextRowId: json.optionalNumber("nextRowId"),
    properties: json.textMap("properties"),
    json,
  };
}

/**
 * Tells a snapshot from another that took its id after a rollback. Each commit names its lists by a new UUID. Followers
 * store this, so what goes into it must never change.
 */
export function fingerprintOf({ base, delta, commitUser, timeMillis }: Snapshot): string {
  const identity = JSON.stringify([base.name, delta.name, commitUser, timeMillis]);
  return createHash("sha256").update(identity).digest("hex").slice(0, 16);
}

export function formatMillis(millis: number): string {
  return new Date(millis).toJSON() ?? String(millis);
}
