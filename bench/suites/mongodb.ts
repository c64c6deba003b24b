import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { type MongoDeployment, startStandalone } from "../../testing/mongodb.ts";
import { workerPeaks } from "../servers.ts";
import { type Case, type Contest, type Peer, pythonCommand, scanCommand } from "../suite.ts";

export const DOCUMENTS = 1_000_000;
const MAX_MEGABYTES = 400;
/** Holds all documents, so that no side waits for the disk. */
const CACHE_GB = 2;
export const SCHEMA =
  "_id BIGINT, customer INT, quantity INT, price DOUBLE, discount DOUBLE, paid BOOLEAN, placed TIMESTAMP(3), " +
  "status STRING, city STRING, note STRING";

/** It only counts the documents, and so is spared the work of making columns. */
const DRIVER_CURSOR = `
  const client = new (require("mongodb").MongoClient)(process.argv[1]);
  (async () => {
    let count = 0;
    for await (const _ of client.db("bench").collection("orders").find()) count++;
    await client.close();
    process.exitCode = count === ${DOCUMENTS} ? 0 : 1;
  })();`;

/** A server that holds the collection bench.orders. */
export async function startOrders(documents: number): Promise<MongoDeployment> {
  const mongo = await startStandalone(CACHE_GB);
  const [program, ...args] = pythonCommand("mongodb.py", ["write", mongo.uri(), "orders", `${documents}`], "mongodb");
  await promisify(execFile)(program, args);
  await mongo.servers[0].command({ fsync: 1 }); // Or the checkpoint would fall into someone's run.
  return mongo;
}

async function contest(documents: number, peersOf: (uri: string) => Peer[]): Promise<Contest> {
  const mongo = await startOrders(documents);
  const trawl = scanCommand(mongo.uri("bench.orders"), "-o", `mongodb.schema=${SCHEMA}`);
  return {
    trawl,
    figures: () => workerPeaks(trawl),
    peers: peersOf(mongo.uri()),
    maxMegabytes: MAX_MEGABYTES,
    close: () => mongo.stop(),
  };
}

export const cases: Case[] = [
  {
    name: "mongodb/ten-fields",
    prepare: () =>
      contest(DOCUMENTS, (uri) => [
        {
          name: "driver's cursor",
          command: [process.execPath, "-e", DRIVER_CURSOR, uri],
          target: 0.2,
          otherRows: true,
        },
        {
          name: "pymongoarrow",
          command: pythonCommand("mongodb.py", ["read", uri, "orders"], "mongodb"),
          target: 0.4,
        },
      ]),
  },
  {
    name: "mongodb/ten-times-the-documents",
    prepare: async () => ({ ...(await contest(10 * DOCUMENTS, () => [])), runs: 1 }),
  },
];
