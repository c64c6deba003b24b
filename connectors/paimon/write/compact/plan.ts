// Plans a compaction as a load whose units rewrite the table's own files.
import type { PlannedUnit } from "../../../../shared/jobs/plan.ts";
import { choiceOption } from "../../../../shared/runtime/options.ts";
import type { Access } from "../../../../shared/storage/open-storage.ts";
import type { Upkeep, UpkeepRequest } from "../../../target.ts";
import { MAIN_BRANCH } from "../../metadata/branch.ts";
import { type LocatedFile, toUnitFile } from "../../metadata/data-file.ts";
import { fileUri } from "../../metadata/locations.ts";
import { arrangeSections } from "../../model/sections.ts";
import { cutByKeys } from "../../plan/key-cuts.ts";
import { boundsOf, bytesOf, type Piece, type Place } from "../../plan/piece.ts";
import { locate } from "../../table/address.ts";
import { BranchView } from "../../table/branch-view.ts";
import { timeZoneOf } from "../../table/options.ts";
import { checkType } from "../columns.ts";
import { liveFiles } from "../commit/entries.ts";
import { checkNoRecentWriter } from "../commit/other-writers.ts";
import { checkWritable, tableOptions, writeSettings } from "../options.ts";
import { nameOfTarget, placeOf } from "../reach.ts";
import { bucketName, dataFolder, type WriteSpec } from "../spec.ts";
import { checkUpkeepOptions } from "../upkeep-options.ts";
import { byBucket, fingerprintOfUpperLevels, largeFileBytes, type Picked, pickFiles, STRATEGIES } from "./pick.ts";
import type { CompactionUnit } from "./rewrite.ts";

/** Below this, a bucket's work shares a unit with that of others, since to hand out a unit takes longer. */
const SMALL_UNIT_BYTES = 4 * 1024 * 1024;
/** A unit's receipt must have room for its files. */
const MAX_TASKS = 256;
/** Each range of keys may list every file of its section, so a section of many files gets fewer ranges. */
const MAX_LISTED_FILES = 4_000;

type Task = CompactionUnit["tasks"][number];

export async function planCompaction(
  { target, job, run, requestHash, parallelism }: UpkeepRequest,
  access: Access,
): Promise<Upkeep<WriteSpec>> {
  const name = nameOfTarget(target, access);
  const strategy = choiceOption(access.options, "compact-strategy", STRATEGIES) ?? "full";
  const located = await locate(name, access);
  const { home } = located;
  const timeZone = timeZoneOf(access.options);
  const { branch } = await BranchView.open({ home, requestOptions: {}, timeZone }, MAIN_BRANCH);
  const latest = await branch.latestSnapshot();
  // Opened after the snapshot was read, so that its schema has every column of the snapshot's files.
  const view = await BranchView.open({ home, requestOptions: {}, timeZone }, MAIN_BRANCH);
  const { schema } = view;
  checkWritable(schema, home.root);
  const options = { ...schema.options, ...tableOptions(access.options) };
  checkUpkeepOptions(options);
  if (located.committer === undefined) await checkNoRecentWriter(branch, latest, access.options);
  const spec: WriteSpec = {
    v: 3,
    ...placeOf(name, located),
    job,
    run,
    requestHash,
    mode: "compact",
    schema,
    creates: false,
    options,
    sources: schema.fields.map((_, i) => i),
    plannedAt: latest?.id ?? 0,
    timeZone,
  };
  const tasks: PlannedUnit<Task>[] = [];
  for (const entries of byBucket(await liveFiles(home, latest), (entry) =>
    bucketName(view.locations, entry),
  ).values()) {
    const [{ partition, bucket }] = entries;
    const folder = dataFolder(view.locations, entries[0]);
    const files = entries.map(({ file }) => ({ ...file, uri: fileUri(folder, file) }));
    const picked = pickFiles(spec, files, strategy);
    if (picked === undefined) continue;
    for (const field of schema.fields) checkType(field, home.root);
    await view.loadSchemasOf(picked.files);
    const place = { view, snapshotId: spec.plannedAt, partition: view.locations.partition(partition), bucket };
    const { rewrites, moved } = await divide(spec, place, picked);
    const common = { partition, bucket, level: picked.level, upperLevels: fingerprintOfUpperLevels(files) };
    const taskOf = ({ files, keyRange }: Pick<Piece, "files" | "keyRange">, moved: readonly LocatedFile[]): Task => ({
      ...common,
      rewritten: files.map(({ name }) => name),
      moved: moved.map(({ name }) => name),
      files: files.map((file) => toUnitFile(file, view.keyed)),
      keyRange,
      keepsRetractions: !picked.dropsRetractions,
    });
    for (const piece of rewrites) tasks.push({ unit: taskOf(piece, []), bytes: piece.bytes });
    if (moved.length > 0) tasks.push({ unit: taskOf({ files: [] }, moved), bytes: 0 });
  }
  return { spec, units: inUnits(tasks, parallelism), version: latest ? `snapshot ${latest.id}` : "no snapshot" };
}

/**
 * Cuts a bucket's work into rewrites of about one file each, whose keys do not overlap. As in Java, a file that overlaps
 * no other only changes its level, unless it is small and has a small neighbour, or holds retractions that must go.
 */
async function divide(
  spec: WriteSpec,
  place: Place,
  { files, level, isLastLevel }: Picked<LocatedFile>,
): Promise<{ rewrites: Piece[]; moved: LocatedFile[] }> {
  const { view } = place;
  const large = largeFileBytes(spec);
  const { fileBytes } = writeSettings(spec.schema, spec.options);
  const rewrites: Piece[] = [];
  const moved: LocatedFile[] = [];
  const pieceOf = (some: readonly LocatedFile[]): Piece => ({
    place,
    mode: "merge",
    files: some,
    bytes: bytesOf(some),
  });
  let waiting: LocatedFile[] = [];
  let waitingBytes = 0;
  const flush = (): void => {
    const [first] = waiting;
    if (waiting.length === 1 && !(isLastLevel && first.retractionCount !== 0)) moved.push(first);
    else if (waiting.length > 0) rewrites.push(pieceOf(waiting));
    [waiting, waitingBytes] = [[], 0];
  };
  const sections = view.keyed
    ? arrangeSections(files, (file) => boundsOf(view, file)).map(({ runs }) => runs.flat())
    : files.map((file) => [file]);
  for (const section of sections) {
    const bytes = bytesOf(section);
    if (bytes >= large) flush();
    if (section.length > 1 && bytes >= 2 * fileBytes) {
      const count = Math.floor(bytes / fileBytes);
      const needed = Math.min(count, MAX_TASKS, Math.ceil(MAX_LISTED_FILES / section.length));
      rewrites.push(...(await cutByKeys(pieceOf(section), count, needed)));
      continue;
    }
    for (const file of section) waiting.push(file);
    waitingBytes += bytes;
    if (waitingBytes >= large) flush();
  }
  flush();
  return { rewrites, moved: moved.filter((file) => file.level !== level) };
}

function inUnits(tasks: readonly PlannedUnit<Task>[], parallelism: number): PlannedUnit<CompactionUnit>[] {
  const units: { unit: { tasks: Task[] }; bytes: number }[] = [];
  const most = Math.min(MAX_TASKS, Math.max(16, tasks.length / parallelism));
  for (const { unit: task, bytes } of tasks) {
    const last = units.at(-1);
    if (last === undefined || last.bytes + bytes > SMALL_UNIT_BYTES || last.unit.tasks.length >= most) {
      units.push({ unit: { tasks: [task] }, bytes });
    } else {
      last.unit.tasks.push(task);
      last.bytes += bytes;
    }
  }
  return units;
}
