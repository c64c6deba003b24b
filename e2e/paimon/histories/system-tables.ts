import type { Options } from "../../../testing/paimon/script.ts";
import type { Examiner } from "../examiner.ts";
import type { History } from "./history.ts";
import type { Random } from "./random.ts";

const OF_A_SNAPSHOT = ["ro", "files", "partitions", "manifests"];
const OF_A_BRANCH = ["snapshots", "schemas", "options", "tags"];

/** Every system table of the main branch, and some of a past snapshot, a tag and another branch. */
export async function askSystemTables(random: Random, history: History, examiner: Examiner): Promise<void> {
  const ask = (system: string, options: Options = {}) => examiner.ask(`$${system}`, { system, options });
  for (const system of [...OF_A_SNAPSHOT, ...OF_A_BRANCH]) await ask(system);
  // Java's create_time is that of a folder, which no copy of the table keeps.
  await examiner.ask("$branches", { system: "branches", options: {} }, { columns: ["branch_name"] });
  const others: Options[] = [
    ...random.sample(history.state.snapshots, 1).map(({ id }) => ({ "scan.snapshot-id": String(id) })),
    ...random.sample([...history.tags.keys()], 1).map((tag) => ({ "scan.tag-name": tag })),
  ];
  for (const options of others) for (const system of random.sample(OF_A_SNAPSHOT, 2)) await ask(system, options);
  for (const branch of history.branches) {
    for (const system of random.sample([...OF_A_SNAPSHOT, ...OF_A_BRANCH], 3)) await ask(system, { branch });
  }
  await examiner.ask("compacted-full", { options: { "scan.mode": "compacted-full" } });
}
