// Compaction, the merging of manifests and the expiry of snapshots, with trawl alone.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { trawl } from "../support/trawl.ts";
import { Random } from "./histories/random.ts";
import { keyed, namesIn, newTable, rowsIn, stateOf } from "./keyed-inputs.ts";
import { csv } from "./load-inputs.ts";
import { compaction, loadInProcess, StagedLoad } from "./staged-load.ts";

const keeps = (count: number) => ({ "snapshot.num-retained.min": `${count}`, "snapshot.num-retained.max": `${count}` });
const load = (table, lines, options = {}) => loadInProcess(keyed(table, lines, { bucket: "1", ...options }));
const snapshotsOf = (table) =>
  namesIn(table, /^snapshot\/snapshot/).map((name) => Number(name.slice("snapshot-".length)));
const levelsOf = async (table) => (await stateOf(table)).files.map(({ file }) => file.level).sort();
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => from + i);
const lines = (from: number, to: number, v: string) =>
  `id,v ${range(from, to)
    .map((id) => `${id},${v}${id}`)
    .join(" ")}`;

/** For a table that keeps one snapshot. */
async function expectNoOrphans(table) {
  const { latest, files, manifests } = await stateOf(table);
  expect(namesIn(table, /bucket-/)).toEqual(files.map(({ file }) => file.name).sort());
  const metadata = [latest.base.name, latest.delta.name, ...manifests.map(({ _FILE_NAME }) => _FILE_NAME)];
  expect(namesIn(table, /^manifest/)).toEqual(metadata.sort());
}

test("trawl compact leaves one run without retractions, and then nothing to do", async () => {
  const table = newTable();
  await load(table, "id,v 1,a 2,b 3,c", keeps(1));
  await load(table, "rowkind,id,v -D,1, +U,2,x");
  const { status, stdout, stderr } = await trawl(["compact", `paimon:${table}`]);
  expect([status, stderr]).toEqual([0, expect.any(String)]);
  expect(JSON.parse(stdout.toString())).toMatchObject({ snapshot: 3, rows: 2, files: 1, buckets: 1, replacedFiles: 2 });
  const { latest, files } = await stateOf(table);
  expect(latest).toMatchObject({ commitKind: "COMPACT", recordCount: 2 });
  expect(files).toMatchObject([{ file: { level: 5, retractionCount: 0 } }]);
  expect(await rowsIn(table)).toEqual(["2,x", "3,c"]);
  expect(await loadInProcess(compaction(table))).toEqual({ rows: 0, files: 0, bytes: 0, buckets: 0, replacedFiles: 0 });
  await expectNoOrphans(table);
});

test("a minor compaction waits for the trigger, leaves a large old run alone, and keeps the deletes that hide its rows", async () => {
  const table = newTable();
  await load(table, lines(0, 3000, "old"));
  await loadInProcess(compaction(table));
  for (const id of [1, 2, 3])
    expect(await load(table, `rowkind,id,v -D,${id},`)).not.toHaveProperty("bucketsToCompact");
  expect(await loadInProcess(compaction(table, "minor"))).toMatchObject({ buckets: 0 });
  expect(await load(table, "id,v 4,new")).toMatchObject({ bucketsToCompact: 1 });
  expect(await loadInProcess(compaction(table, "minor"))).toMatchObject({ rows: 4, replacedFiles: 4 });
  expect(await levelsOf(table)).toEqual([4, 5]);
  expect(await rowsIn(table)).toEqual(["0,old0", "4,new", ...range(5, 3000).map((id) => `${id},old${id}`)].sort());
});

test("a large bucket is compacted by several units, and a large file that overlaps none only changes its level", async () => {
  const table = newTable();
  await load(table, lines(0, 4000, "a"));
  await load(table, lines(0, 4000, "b"));
  await load(table, lines(9000, 12_000, "c"));
  const apart = (await stateOf(table)).files.at(-1).file.name;
  const staged = await StagedLoad.written(compaction(table, "full", { "target-file-size": "8kb" }));
  expect(
    staged.plan.units.flatMap(({ unit }) => unit.work.tasks).filter(({ keyRange }) => keyRange).length,
  ).toBeGreaterThan(1);
  expect(await staged.commit()).toMatchObject({ rows: 4000, replacedFiles: 2 });
  expect((await stateOf(table)).files.map(({ file }) => [file.name, file.level])).toContainEqual([apart, 5]);
  const rows = [...range(0, 4000).map((id) => `${id},b${id}`), ...range(9000, 12_000).map((id) => `${id},c${id}`)];
  expect(await rowsIn(table)).toEqual(rows.sort());
});

test("an append table's small files are joined in each partition", async () => {
  const table = newTable();
  for (const id of [1, 2, 3])
    await loadInProcess({ source: csv("id,p", `${id},x`, `${id},y`), table, targetOptions: { "partition-by": "p" } });
  expect(await loadInProcess(compaction(table, "full", keeps(1)))).toMatchObject({
    files: 2,
    replacedFiles: 6,
    expiredSnapshots: 3,
  });
  expect(await rowsIn(table)).toEqual(["1,x", "1,y", "2,x", "2,y", "3,x", "3,y"]);
  await expectNoOrphans(table);
});

describe("a compaction", () => {
  async function begun() {
    const table = newTable();
    await load(table, "id,v 1,a 2,a", keeps(1));
    await load(table, "rowkind,id,v -D,2, +I,3,b");
    return { table, staged: await StagedLoad.written(compaction(table)) };
  }

  test("keeps the rows of a load that committed during it", async () => {
    const { table, staged } = await begun();
    await load(table, "rowkind,id,v -D,1, +I,2,c");
    expect(await staged.commit()).toMatchObject({ buckets: 1 });
    expect(await rowsIn(table)).toEqual(["2,c", "3,b"]);
  });

  test.each([
    ["another compaction", (table) => compaction(table), ["1,a", "3,b"]],
    ["an overwrite", (table) => keyed(table, "id,v 9,z", { mode: "overwrite" }), ["9,z"]],
  ])("gives way to %s, and removes its files", async (_, other, rows) => {
    const { table, staged } = await begun();
    await loadInProcess(other(table));
    expect(await staged.commit()).toMatchObject({ buckets: 0, conflicts: 1 });
    await staged.abort();
    expect(await rowsIn(table)).toEqual(rows);
    await expectNoOrphans(table);
  });

  test("takes effect once if its commit is repeated", async () => {
    const { table, staged } = await begun();
    await Promise.all([staged.commit(), staged.commit()]);
    await staged.commit();
    expect(snapshotsOf(table)).toEqual([3]);
    expect(await rowsIn(table)).toEqual(["1,a", "3,b"]);
  });
});

describe("expiry", () => {
  test("keeps snapshots for their time, and at least as many as the minimum", async () => {
    const table = newTable();
    for (const id of [1, 2, 3]) await load(table, `id,v ${id},a`, { "snapshot.num-retained.min": "2" });
    expect(snapshotsOf(table)).toEqual([1, 2, 3]);
    expect(await load(table, "id,v 4,a", { "snapshot.time-retained": "0 s" })).toMatchObject({ expiredSnapshots: 2 });
    expect(snapshotsOf(table)).toEqual([3, 4]);
    expect(readFileSync(join(table, "snapshot/EARLIEST"), "utf8")).toBe("3");
  });

  test("spares a consumer's snapshots and a tag's files, and write-only turns it off", async () => {
    const table = newTable();
    await load(table, "id,v 1,a", keeps(1));
    cpSync(join(table, "snapshot/snapshot-1"), join(table, "tag/tag-first"));
    await load(table, "id,v 1,b", { "write-only": "true" });
    expect(snapshotsOf(table)).toEqual([1, 2]);
    mkdirSync(join(table, "consumer"));
    writeFileSync(join(table, "consumer/consumer-flink"), '{"nextSnapshot": 3}');
    await loadInProcess(compaction(table));
    await load(table, "id,v 1,c");
    expect(snapshotsOf(table)).toEqual([3, 4]);
    expect(await rowsIn(table, { "scan.tag-name": "first" })).toEqual(["1,a"]);
    expect(namesIn(table, /^bucket/)).toHaveLength(3);
  });

  test("removes nothing if it cannot read a tag, and says so", async () => {
    const table = newTable();
    await load(table, "id,v 1,a", keeps(1));
    mkdirSync(join(table, "tag"));
    writeFileSync(join(table, "tag/tag-cut"), "{");
    expect(await load(table, "id,v 1,b")).toMatchObject({
      snapshot: 2,
      expiryFailure: expect.stringContaining("tag-cut"),
    });
    expect(snapshotsOf(table)).toEqual([1, 2]);
  });
});

/** Runs `action`, and calls `before` ahead of each change that it makes to a local file. */
async function watchingChanges(before: (uri: string) => Promise<void>, action: () => Promise<unknown>) {
  const { LocalWriter } = await import("../../shared/storage/local-writer.ts");
  const spies = (["put", "putIfAbsent", "remove", "create"] as const).map((name) => {
    const original = LocalWriter.prototype[name];
    return vi.spyOn(LocalWriter.prototype, name).mockImplementation(async function (uri, ...rest) {
      await before(uri);
      return original.call(this, uri, ...rest);
    });
  });
  await action().finally(() => spies.map((spy) => spy.mockRestore()));
}

test("expiry does not leave LATEST at a snapshot that it removes", async () => {
  const table = newTable();
  for (const id of [1, 2, 3]) await load(table, `id,v ${id},a`);
  await loadInProcess(compaction(table));
  const hint = join(table, "snapshot/LATEST");
  writeFileSync(hint, "1");
  await loadInProcess(compaction(table, "full", keeps(1)));
  expect([snapshotsOf(table), readFileSync(hint, "utf8")]).toEqual([[4], "4"]);
});

test("a committer that stalled until its snapshot's id had come and expired still gets its rows in", async () => {
  const table = newTable();
  await load(table, "id,v 1,a", keeps(1));
  const stalled = await StagedLoad.written(keyed(table, "id,v 9,late"));
  let stalls = 0;
  const overtake = async (uri: string) => {
    if (!uri.endsWith("snapshot-2") || stalls++ > 0) return;
    for (const id of [2, 3]) await load(table, `id,v ${id},b`);
  };
  await watchingChanges(overtake, async () => expect(await stalled.commit()).toMatchObject({ snapshot: 4 }));
  expect(stalls).toBeGreaterThan(0);
  expect(await rowsIn(table)).toEqual(["1,a", "2,b", "3,b", "9,late"]);
});

test.each([
  ["a load", (table) => keyed(table, "rowkind,id,v,w -D,1,, +I,4,c,new"), ["3,b,", "4,c,new"]],
  ["a compaction", (table) => compaction(table), ["1,a", "3,b"]],
])(
  "%s that dies before any one of its changes to the table is finished by a repeat of its commit",
  async (_, orderOf, after) => {
    const original = newTable();
    await load(original, "id,v 1,a 2,a", keeps(1));
    await load(original, "rowkind,id,v -D,2, +I,3,b");
    let deaths = 0;
    for (let died = true; died; deaths += Number(died)) {
      const table = newTable();
      cpSync(original, table, { recursive: true });
      const staged = await StagedLoad.written(orderOf(table));
      let changes = 0;
      let die: (dead: boolean) => void;
      const death = new Promise<boolean>((resolve) => {
        die = resolve;
      });
      // A process that is dead runs no handler, so the change never returns.
      const dieInTime = () => (changes++ < deaths ? Promise.resolve() : new Promise<void>(() => die(true)));
      await watchingChanges(dieInTime, async () => {
        died = await Promise.race([death, staged.commit().then(() => false)]);
      });
      expect([["1,a", "3,b"], ["1,a,", "3,b,"], after]).toContainEqual(await rowsIn(table));
      await staged.commit();
      await staged.abort();
      expect((await stateOf(table)).latest.id).toBe(3);
      expect(await rowsIn(table)).toEqual(after);
    }
    expect(deaths).toBeGreaterThan(8);
  },
);

test("with many intervals the table stays right and small, and leaves no file behind", async () => {
  const intervals = Number(process.env.TRAWL_INTERVALS ?? 40);
  const [table, random, expected] = [newTable(), new Random("intervals"), new Map()];
  let mostFiles = 0;
  for (let number = 0; number < intervals; number++) {
    const changes = random.several(1, 30, () => {
      const id = random.below(300);
      expected.delete(id);
      if (random.chance(0.25)) return `-D,${id},x`;
      expected.set(id, `${id},v${number}`);
      return `+U,${id},v${number}`;
    });
    const follows = { changeKey: ["id"], interval: { follower: "one", number } };
    const receipt = await loadInProcess({
      ...keyed(table, `rowkind,id,v ${changes.join(" ")}`, { bucket: "2", ...keeps(1) }),
      follows,
    });
    if (receipt.bucketsToCompact) await loadInProcess(compaction(table, "minor"));
    const { files, manifests } = await stateOf(table);
    mostFiles = Math.max(mostFiles, files.length);
    expect(manifests.length).toBeLessThanOrEqual(2);
  }
  expect(await rowsIn(table)).toEqual([...expected.values()].sort());
  expect(mostFiles).toBeLessThanOrEqual(2 * 5);
  await expectNoOrphans(table);
  expect(namesIn(table, /^(_trawl|snapshot)/)).toHaveLength(4);
});

test("manifests too large to merge at once are merged when there are enough of them", async () => {
  const table = newTable();
  const counts = [];
  for (const v of ["a", "b", "c", "d"]) {
    await load(table, lines(0, 300, v), { bucket: "60", "manifest.merge-min-count": "3" });
    counts.push((await stateOf(table)).manifests.length);
  }
  expect(counts).toEqual([1, 2, 3, 2]);
  expect(await rowsIn(table)).toEqual(
    range(0, 300)
      .map((id) => `${id},d${id}`)
      .sort(),
  );
});
