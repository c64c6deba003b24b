import { randomBytes, randomUUID } from "node:crypto";
import { chmodSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { openWritableStorage } from "../../shared/storage/open-storage.ts";
import { startMinio } from "../../testing/minio.ts";
import { run, scratchFolder } from "../../testing/processes.ts";
import { TRAWL } from "../support/trawl.ts";
import { scanRows } from "./command-line.ts";
import { keyed } from "./keyed-inputs.ts";
import { csv, filesOf, scratchFile } from "./load-inputs.ts";
import { PyPaimon } from "./pypaimon.ts";
import { compaction, loadInProcess, type Order, StagedLoad } from "./staged-load.ts";

const NOBODY = 65534;

const pypaimon = new PyPaimon();
const minio = await startMinio();
await Promise.all(["lake", "small"].map((bucket) => minio.put(`s3://${bucket}/first`, "")));
afterAll(() => Promise.all([pypaimon.stop(), minio.stop()]));

const onDisk = () => join(scratchFolder(), "table");
const onS3 = () => `s3://lake/${randomUUID()}`;
const rowOf = (id: number) => [`${id}`, `0x${Buffer.from(`blob ${id}`).toString("hex")}`];

/** One row, whose BLOB tells its id. */
function order(table: string, id: number, options = {}, blob: string | Uint8Array = `blob ${id}`): Order {
  const source = csv("id,image", `${id},${scratchFile("blob", blob)}`);
  return { source, table, targetOptions: { ...minio.options, "blob-field": "image", ...options } };
}

async function countsOf(table: string) {
  const files = await filesOf(table, minio.options);
  const count = (prefix: string) => files.filter((name) => name.startsWith(prefix)).length;
  return { snapshots: count("snapshot/snapshot-"), manifests: count("manifest/"), data: count("bucket-0/") };
}

/** A load of `order` brings a manifest and two lists, a Parquet file and a .blob file. */
const countsAfter = (loads: number) => ({ snapshots: loads, manifests: 3 * loads, data: 2 * loads });

describe.each([
  ["disk", onDisk],
  ["S3", onS3],
])("on %s", (_, newTable) => {
  test("loads that create and commit at once each get a snapshot and row ids of their own", async () => {
    const table = newTable();
    const ids = [0, 1, 2, 3, 4];
    const loads = await Promise.all(ids.map((id) => StagedLoad.written(order(table, id))));
    const receipts = await Promise.all(loads.map((load) => load.commit()));
    expect(receipts.map(({ snapshot }) => snapshot).sort()).toEqual([1, 2, 3, 4, 5]);
    expect(await countsOf(table)).toEqual(countsAfter(5));
    expect(await pypaimon.rows(table, minio)).toEqual(ids.map(rowOf));
    const { rows } = await scanRows([`paimon:${table}`, ...minio.flags, "--columns", "id,_ROW_ID"]);
    expect(rows.sort()).toEqual(ids.map((id) => [`${id}`, `${Number(receipts[id].snapshot) - 1}`]));
  });

  test("a table with a key is loaded, compacted and expired, and keeps no file that nothing names", async () => {
    const table = newTable();
    const options = {
      ...minio.options,
      bucket: "1",
      "snapshot.num-retained.min": "1",
      "snapshot.num-retained.max": "1",
    };
    await loadInProcess(keyed(table, "id,v 1,a 2,b", options));
    const [slow, failed] = await Promise.all(
      ["1,c", "9,z"].map((row) => StagedLoad.written(keyed(table, `id,v ${row}`, options))),
    );
    await loadInProcess(keyed(table, "rowkind,id,v +U,1,x -D,2, +I,3,d", options));
    await slow.commit();
    await Promise.all([slow.abort(), failed.abort()]);
    await loadInProcess(compaction(table, "full", minio.options));
    expect(await pypaimon.rows(table, minio)).toEqual([
      ["1", "c"],
      ["3", "d"],
    ]);
    expect(await countsOf(table)).toEqual({ snapshots: 1, manifests: 4, data: 1 });
  });

  test("a commit that is repeated, at once, later or by another run of the job, takes effect once", async () => {
    const table = newTable();
    const request = { ...order(table, 1), job: "abc123" };
    const [load, rerun] = [await StagedLoad.written(request), await StagedLoad.written(request)];
    const [receipt, twin] = await Promise.all([load.commit(), load.commit()]);
    await loadInProcess(order(table, 2));
    const repeats = [twin, await load.commit(), await rerun.commit(), await loadInProcess(request)];
    expect(repeats).toEqual(Array(4).fill(receipt));
    await Promise.all([load.abort(), rerun.abort()]);
    expect(await countsOf(table)).toEqual(countsAfter(2));
    expect(await pypaimon.rows(table, minio)).toEqual([1, 2].map(rowOf));
  });

  test("the files of other attempts are never read, and are removed", async () => {
    const table = newTable();
    const load = await StagedLoad.written(order(table, 1));
    await load.write();
    await load.commit();
    expect(await countsOf(table)).toMatchObject({ data: 4 });
    expect(await pypaimon.rows(table, minio)).toEqual([rowOf(1)]);
    await load.abort();
    expect(await countsOf(table)).toEqual(countsAfter(1));
  });

  test("a commit that wakes up after its load was cleaned up changes nothing", async () => {
    const table = newTable();
    const load = await StagedLoad.written(order(table, 1));
    await load.abort();
    await expect(load.commit()).rejects.toThrow("was removed before the load could commit it");
    expect(await filesOf(table, minio.options)).toEqual([]);
  });

  test("a load loses to one that creates the table with other columns, or fills it under mode=error", async () => {
    const table = newTable();
    const other = await StagedLoad.written({ ...order(table, 2), targetOptions: minio.options });
    const exclusive = await StagedLoad.written(order(table, 3, { mode: "error" }));
    await loadInProcess(order(table, 1));
    await expect(other.commit()).rejects.toThrow("was created with other columns");
    await expect(exclusive.commit()).rejects.toThrow("holds rows already");
    await Promise.all([other.abort(), exclusive.abort()]);
    expect(await countsOf(table)).toEqual(countsAfter(1));
    expect(await pypaimon.rows(table, minio)).toEqual([rowOf(1)]);
  });
});

test("a commit whose snapshot has expired is neither made again nor cleaned away", async () => {
  const table = onDisk();
  const load = await StagedLoad.written(order(table, 1));
  await load.commit();
  await loadInProcess(order(table, 2));
  rmSync(join(table, "snapshot/snapshot-1"));
  expect(await load.commit()).toMatchObject({ rows: 1 });
  await load.abort();
  expect(await pypaimon.rows(table)).toEqual([1, 2].map(rowOf));
});

describe("once a load's snapshot is gone", () => {
  async function expire(table: string): Promise<void> {
    await loadInProcess(order(table, 2));
    rmSync(join(table, "snapshot/snapshot-1"));
  }

  test("by expiry, its request id is still known", async () => {
    const table = onDisk();
    const request = { ...order(table, 1), job: "abc123" };
    const slowTwin = await StagedLoad.written(request);
    const receipt = await loadInProcess(request);
    await expire(table);
    expect([await loadInProcess(request), await slowTwin.commit()]).toEqual([receipt, receipt]);
    await slowTwin.abort();
    await expect(loadInProcess({ ...order(table, 3), job: "abc123" })).rejects.toThrow("already used");
    expect(await pypaimon.rows(table)).toEqual([1, 2].map(rowOf));
  });

  test("by expiry, the repeat of a load that died in its commit is refused", async () => {
    const table = onDisk();
    const request = { ...order(table, 1), job: "abc123" };
    await (await StagedLoad.written(request)).commit();
    await expire(table);
    await expect(loadInProcess(request)).rejects.toThrow("unknown whether its rows were loaded");
  });

  test("by a rollback, its repeat loads again", async () => {
    const table = onDisk();
    const request = { ...order(table, 3), job: "abc123" };
    await loadInProcess(order(table, 1));
    await loadInProcess(order(table, 2));
    await loadInProcess(request);
    for (const id of [1, 3]) rmSync(join(table, `snapshot/snapshot-${id}`));
    writeFileSync(join(table, "snapshot/LATEST"), "2");
    await loadInProcess(request);
    expect(await pypaimon.rows(table)).toEqual([1, 2, 3].map(rowOf));
  });
});

describe("another writer", () => {
  const STOPPED = { "other-writers": "stopped" };

  /** Commits a row, and then makes that snapshot look like Java's. Gives its time. */
  async function commitAsJava(table: string, id: number, hoursAgo: number): Promise<string> {
    const { snapshot } = await loadInProcess(order(table, id, STOPPED));
    const storage = openWritableStorage({ options: minio.options, signal: new AbortController().signal });
    const [uri, time] = [`${table}/snapshot/snapshot-${snapshot}`, new Date(Date.now() - hoursAgo * 3_600_000)];
    const text = `${Buffer.from(await storage.readAll(uri))}`
      .replace(/"trawl-[\da-f]+"/, `"${randomUUID()}"`)
      .replace(/"timeMillis": \d+/, `"timeMillis": ${time.getTime()}`);
    await storage.put(uri, Buffer.from(text));
    return time.toJSON();
  }

  test("of last night keeps loads out of a table on S3 until they say that it has stopped", async () => {
    const table = onS3();
    const time = await commitAsJava(table, 1, 25);
    await loadInProcess(order(table, 2, STOPPED));
    const before = await filesOf(table, minio.options);
    await expect(loadInProcess(order(table, 3))).rejects.toThrow(new RegExp(`${time}.*-t other-writers=stopped`));
    expect(await filesOf(table, minio.options)).toEqual(before);
    expect(await pypaimon.rows(table, minio)).toEqual([1, 2].map(rowOf));
  });

  test.each([{}, STOPPED])("that commits during a load with %j fails its commit", async (options) => {
    const table = onS3();
    const load = await StagedLoad.written(order(table, 2, options));
    await commitAsJava(table, 1, 0);
    await expect(load.commit()).rejects.toThrow("during the load");
    await load.abort();
    expect(await countsOf(table)).toEqual(countsAfter(1));
  });

  test.each([
    ["days ago on S3", onS3, 48],
    ["just now on disk", onDisk, 0],
  ])("that committed %s is no obstacle", async (_, newTable, hoursAgo) => {
    const table = newTable();
    await commitAsJava(table, 1, hoursAgo);
    await loadInProcess(order(table, 2));
    expect(await pypaimon.rows(table, minio)).toEqual([1, 2].map(rowOf));
  });
});

describe("the table stays as it was", () => {
  async function expectUnchanged(table: string, attempt: () => Promise<void>): Promise<void> {
    await loadInProcess(order(table, 1));
    const before = await filesOf(table, minio.options);
    await attempt();
    expect(await filesOf(table, minio.options)).toEqual(before);
    expect(await pypaimon.rows(table, minio)).toEqual([rowOf(1)]);
  }

  test.each(["bucket-0", "manifest", "snapshot"])("when S3 denies writes to %s/", async (folder) => {
    const table = onS3();
    const denied = await minio.optionsDenying("s3:PutObject", `lake/*/${folder}/*`);
    await expectUnchanged(table, async () => {
      const load = loadInProcess(order(table, 2, { ...denied, mode: "overwrite" }));
      await expect(load).rejects.toMatchObject({ code: "ACCESS_DENIED", message: expect.stringContaining(folder) });
    });
  });

  test("when the bucket is full", async () => {
    const table = "s3://small/table";
    await expectUnchanged(table, async () => {
      await minio.setQuota("small", 100_000);
      await expect(loadInProcess(order(table, 2, {}, randomBytes(200_000)))).rejects.toThrow("the store is full");
    });
  });

  test.each(["bucket-0", "manifest", "snapshot"])("when the disk denies writes to %s/", async (folder) => {
    // Root may write anywhere, so another user takes its place, in a folder that is open to all.
    const isRoot = process.geteuid?.() === 0;
    const table = mkdtempSync(join(tmpdir(), "trawl-denied-"));
    onTestFinished(() => rmSync(table, { recursive: true }));
    const source = join(table, "_rows.csv");
    writeFileSync(source, "id,image\n2,\n");
    await expectUnchanged(table, async () => {
      for (const name of [".", "bucket-0", "manifest", "snapshot", "_trawl/v1/loads"])
        chmodSync(join(table, name), name === folder ? 0o555 : 0o777);
      if (isRoot) process.seteuid?.(NOBODY);
      const error = await loadInProcess({ source, table }).catch((thrown) => thrown);
      if (isRoot) process.seteuid?.(0);
      chmodSync(join(table, folder), 0o755);
      expect(error).toMatchObject({
        code: "ACCESS_DENIED",
        message: expect.stringContaining(`write ${table}/${folder}`),
      });
    });
  });

  test("when the disk takes no more, and a new table is not begun", async () => {
    const loadBeyondLimit = async (table: string) => {
      const { source } = order(table, 2, {}, randomBytes(1_000_000));
      const command = [process.execPath, TRAWL, "load", source, `paimon:${table}`, "-t", "blob-field=image"];
      const { status, stderr } = await run("sh", ["-c", 'ulimit -f 200 && exec "$@"', "sh", ...command]);
      expect([status, stderr]).toEqual([1, expect.stringMatching(/Cannot write .*\.blob: it would be larger/)]);
    };
    const [existing, fresh] = [onDisk(), onDisk()];
    await Promise.all([expectUnchanged(existing, () => loadBeyondLimit(existing)), loadBeyondLimit(fresh)]);
    expect(existsSync(fresh)).toBe(false);
  });
});
