// Lists the folders that the filter leaves, a page at a time. The schema is settled before it starts.
import { columnsOf } from "../../../shared/predicate/rewrite.ts";
import { notSupported } from "../../../shared/runtime/errors.ts";
import { forAll } from "../../../shared/runtime/for-all.ts";
import { type Access, openStorageWithWeb } from "../../../shared/storage/open-storage.ts";
import { changedDuringScan, type Storage } from "../../../shared/storage/storage.ts";
import type { Plan, PlanHints, PlanTask, Selection, UnitPage } from "../../source.ts";
import { evenSample } from "../even-sample.ts";
import { decoderFor, explainMissing, openEach } from "../open-file.ts";
import { parseOptions } from "../options.ts";
import { FileColumns } from "../projection.ts";
import type { SampledSchema } from "../schema-sample.ts";
import type { FilesSpec, FilesUnit } from "../spec.ts";
import { namesOf } from "../spellings.ts";
import { type Bookmark, CommittedFiles, type CommittedPage } from "../walk/committed-files.ts";
import { type PageSize, weightOf } from "../walk/file-pages.ts";
import type { Found } from "../walk/sample.ts";
import { NOTHING_PLANNED, PageCutter, type Planned } from "./page-cutter.ts";

const MAX_FILES_COMPARED_WITH_FOLDERS = 3;
const STATS_AT_ONCE = 32;
/** The first page of a plan that may well fit in it, so that its units are sized by its total. */
const WHOLE_PAGE: PageSize = { weight: 20_000, folders: 1_000 };
/** The first page of a large plan, or under a limit. */
const QUICK_PAGE: PageSize = { weight: 1_500, folders: 24 };
const LATER_PAGE: PageSize = { weight: 10_000, folders: 1_000 };

/** The `rest` of a page. */
interface Rest {
  readonly v: 1;
  readonly bookmark: Bookmark;
  readonly planned: Planned;
}

export interface Opened {
  readonly spec: FilesSpec;
  readonly access: Access;
  readonly committed: CommittedFiles;
  readonly sample: Found;
  /** `format=listing` has none. */
  readonly schema?: SampledSchema;
}

export async function planFiles(
  { spec, access, committed, sample, schema }: Opened,
  selection: Selection,
  hints: PlanHints,
): Promise<Plan<FilesSpec, FilesUnit>> {
  const { isLarge } = sample;
  const basis = schema && {
    partitions: schema.partitions.settled,
    example: { uri: schema.files[0].uri, size: schema.files[0].size },
    countsRows: !isLarge,
    unreadable: schema.unreadable,
  };
  const cutter = new PageCutter({ spec, selection, hints }, basis, access, schema?.rowCounts);
  const isHeavy = sample.files.reduce((sum, file) => sum + weightOf(file), 0) > WHOLE_PAGE.weight;
  const isQuick = isLarge || isHeavy || selection.limit !== undefined;
  const pages = committed.pages({
    pruning: cutter.pruning,
    size: isQuick ? QUICK_PAGE : WHOLE_PAGE,
    pace: isQuick ? "frugal" : "eager",
    beforeRepeat: schema && (() => checkSampleStands(schema, openStorageWithWeb(access))),
  });
  const found: CommittedPage = (await pages.next()).value;
  await pages.return(undefined);
  if (schema !== undefined && parseOptions(access.options).checksStored) {
    await compareWithFolders(schema, columnsOf(selection.predicate), spec, access);
  }
  const page = await pageOf(cutter, found, NOTHING_PLANNED);
  return {
    ...page,
    spec: page.rest === undefined ? spec : { ...spec, roots: committed.roots, basis },
    version: schema === undefined ? "one listing" : "each file as it was when listed",
    repeatableWith: {},
    warnings: [...(schema?.warnings ?? []), ...(page.warnings ?? [])],
  };
}

export async function* planRest(task: PlanTask<FilesSpec>, given: Access): AsyncGenerator<UnitPage<FilesUnit>> {
  const { format, implied, roots, basis } = task.spec;
  let rest = task.rest as Rest;
  if (rest.v !== 1 || roots === undefined) throw notSupported("A newer trawl began the plan of these files.");
  const access = { ...given, options: { ...given.options, ...implied } };
  const { partitioning, allowsTables } = parseOptions(access.options);
  const isUnguarded = format === "listing";
  const storage = openStorageWithWeb(access);
  const committed = new CommittedFiles({ paths: { roots }, storage, access, partitioning, allowsTables, isUnguarded });
  const cutter = new PageCutter(task, basis, access);
  const pace = task.selection.limit === undefined ? "eager" : "frugal";
  for await (const found of committed.pages({ pruning: cutter.pruning, size: LATER_PAGE, pace, from: rest.bookmark })) {
    const page = await pageOf(cutter, found, rest.planned).catch(explainMissing);
    rest = page.rest as Rest;
    yield page;
  }
}

async function pageOf(cutter: PageCutter, found: CommittedPage, before: Planned): Promise<UnitPage<FilesUnit>> {
  const { planned, ...page } = await cutter.cut(found, before);
  return found.next === undefined ? page : { ...page, rest: { v: 1, bookmark: found.next, planned } satisfies Rest };
}

/**
 * A filter prunes by the names of folders, and no worker opens a pruned file. So where the files store a tested column
 * too, the first rows of a few of them must show that it means the same there.
 */
async function compareWithFolders(
  { files, fileFields, partitions }: SampledSchema,
  tested: readonly string[],
  spec: FilesSpec,
  access: Access,
): Promise<void> {
  const stored = namesOf(fileFields);
  const twice = partitions.fields.filter(({ name }) => tested.includes(name) && stored.includes(name));
  if (twice.length === 0) return;
  const columns = new FileColumns(fileFields);
  const compared = evenSample(files, MAX_FILES_COMPARED_WITH_FOLDERS);
  for await (const [file, opened] of openEach(compared, await decoderFor(spec, access))) {
    const partition = partitions.partitionOf(file, new Set(namesOf(twice)));
    const projection = columns.fit({ ...file, partition }, opened.fields).project(twice, true);
    for await (const { batch } of opened.read({ columns: projection.columns })) {
      projection.apply(batch);
      break;
    }
  }
}

/** After a commit between the sample and the listing, the schema holds only if its files are still there. */
async function checkSampleStands({ files }: SampledSchema, storage: Storage): Promise<void> {
  const now = await forAll(files, ({ uri }) => storage.stat(uri), STATS_AT_ONCE);
  const gone = files.find((_, i) => now[i] === undefined);
  if (gone !== undefined) throw changedDuringScan(gone.uri, " A load has replaced it.");
}
