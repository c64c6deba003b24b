// Small loads into tables with a primary key, and views of such tables.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Branch, MAIN_BRANCH } from "../../connectors/paimon/metadata/branch.ts";
import { liveFiles, manifestsOf } from "../../connectors/paimon/write/commit/entries.ts";
import { planScan, selectionOf } from "../../connectors/planning.ts";
import { loadSource } from "../../connectors/registry.ts";
import { openStorage } from "../../shared/storage/open-storage.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { rowsOfBatch } from "../../testing/rows.ts";
import { csv } from "./load-inputs.ts";
import type { Order } from "./staged-load.ts";

const { signal } = new AbortController();

export function newTable(): string {
  return join(scratchFolder(), "table");
}

/** `lines` are a CSV file's, separated by spaces. The key is `id`. */
export function keyed(table: string, lines: string, options = {}): Order {
  return { source: csv(...lines.split(" ")), table, targetOptions: { "primary-key": "id", ...options } };
}

/** One text a row, sorted: "1,a". */
export async function rowsIn(table: string, options = {}): Promise<string[]> {
  const request = { sources: [`paimon:${table}`], options, columns: [], auditLog: false, splits: [] };
  const { spec, units } = await planScan(request, { signal }, 1);
  const selection = selectionOf(spec);
  const rows: string[] = [];
  for (const { unit } of units) {
    const task = { spec: spec.connectorSpec, unit, selection, cursor: new Uint8Array(0) };
    for await (const { batch } of (await loadSource(spec.connector)).read(task, { options, signal })) {
      for (const row of rowsOfBatch(selection.fields, batch)) {
        const cells = selection.fields.map(({ name }) => row[name]);
        rows.push(
          cells
            .map((cell) =>
              cell && typeof cell === "object"
                ? JSON.stringify(cell, (_, part) => (typeof part === "bigint" ? Number(part) : part))
                : cell,
            )
            .join(),
        );
      }
    }
  }
  return rows.sort();
}

/** What the latest snapshot names. */
export async function stateOf(table: string, options = {}) {
  const home = { root: table, storage: openStorage({ options, signal }) };
  const latest = await new Branch(home, MAIN_BRANCH).latestSnapshot();
  return { latest, files: await liveFiles(home, latest), manifests: await manifestsOf(home, latest) };
}

/** The names of the files on disk whose path in the table matches. */
export function namesIn(table: string, pattern: RegExp): string[] {
  const entries = readdirSync(table, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return entries
    .filter(({ parentPath, name }) => pattern.test(join(parentPath, name).slice(table.length + 1)))
    .map(({ name }) => name)
    .sort();
}
