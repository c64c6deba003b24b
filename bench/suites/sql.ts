import { readFileSync } from "node:fs";
import { type Cluster, startCluster } from "../../e2e/support/cluster.ts";
import { LINEITEM_IN_BUCKET, lineitemFiles, startCappedWorkers } from "../capped-workers.ts";
import { digest, measure } from "../measure.ts";
import { QUIET_SERVERS } from "../servers.ts";
import { type Case, type Command, type Contest, type Figure, pythonCommand, trawlCommand } from "../suite.ts";
import { DOCUMENTS, SCHEMA, startOrders } from "./mongodb.ts";
import { warehouse } from "./paimon.ts";
import { lineitem } from "./parquet.ts";

const MAX_MEAN_RATIO = 2;
/** Of the fastest way that a Python user has. */
const MAX_PYTHON_RATIO = 0.8;
const MAX_MEGABYTES_MOVED = 1;

const FEW_GROUPS =
  "SELECT l_returnflag, l_shipmode, count(*) AS n, sum(l_extendedprice) AS total FROM t GROUP BY l_returnflag, l_shipmode";
const TOP_N = "SELECT l_orderkey, l_linenumber, l_extendedprice FROM t ORDER BY l_extendedprice DESC, 1, 2 LIMIT 10";

const PARQUET_QUERIES = {
  "few-groups": FEW_GROUPS,
  "many-sums": `
    SELECT l_returnflag, l_linestatus, sum(l_quantity) AS quantity, sum(l_extendedprice * (1 - l_discount)) AS revenue,
      sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge, avg(l_discount) AS discount, count(*) AS n
    FROM t WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL`,
  "filtered-sum": `
    SELECT sum(l_extendedprice * l_discount) AS revenue FROM t
    WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
      AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24`,
  "many-groups": "SELECT l_partkey, sum(l_quantity) AS quantity FROM t GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
  "count-distinct": "SELECT l_shipmode, count(DISTINCT l_suppkey) AS suppliers FROM t GROUP BY 1",
  strings: "SELECT count(*) AS n, max(length(l_comment)) AS longest FROM t WHERE l_comment LIKE '%special%requests%'",
  "top-n": TOP_N,
};

const PAIMON_QUERIES = { "few-groups": FEW_GROUPS, "top-n": TOP_N };

/** Each has the pipeline that gives the same answer within the server. */
const MONGODB_QUERIES = {
  "few-groups": {
    sql: "SELECT status AS _id, count(*) AS n, sum(quantity)::BIGINT AS items, max(price) AS dearest FROM t GROUP BY 1",
    pipeline: [
      { $group: { _id: "$status", n: { $sum: 1 }, items: { $sum: "$quantity" }, dearest: { $max: "$price" } } },
    ],
  },
  "top-n": {
    sql: "SELECT _id, price FROM t ORDER BY price DESC, _id LIMIT 10",
    pipeline: [{ $sort: { price: -1, _id: 1 } }, { $limit: 10 }, { $project: { price: 1 } }],
  },
};

function sqlCommand(sql: string, source: string, ...flags: string[]): Command {
  return trawlCommand("sql", sql, "--table", `t=${source}`, "--format", "arrow", ...flags);
}

function withArrowOutput(command: Command): Command {
  return command[0] === process.execPath ? command : [...command, "arrow"];
}

/** For a set of cases: the last of them to run gives the mean of their ratios, each to its fastest peer. */
function meanOf(queries: object, most: number): NonNullable<Contest["figures"]> {
  const ratios: number[] = [];
  return async ([ours, ...theirs]): Promise<Figure[]> => {
    const count = ratios.push(ours.seconds / Math.min(...theirs.map(({ seconds }) => seconds)));
    if (count < Object.keys(queries).length) return [];
    const value = ratios.reduce((product, ratio) => product * ratio) ** (1 / count);
    return [{ name: `geometric mean of the ${count} ratios`, value, unit: "", most }];
  };
}

const MEANS = {
  parquet: meanOf(PARQUET_QUERIES, MAX_MEAN_RATIO),
  paimon: meanOf(PAIMON_QUERIES, MAX_PYTHON_RATIO),
  mongodb: meanOf(MONGODB_QUERIES, MAX_PYTHON_RATIO),
};

function overParquet([name, sql]: [string, string]): Case {
  async function prepare(): Promise<Contest> {
    const path = lineitem("zstd");
    return {
      trawl: sqlCommand(sql, path),
      peers: [{ name: "duckdb", command: pythonCommand("sql.py", ["duckdb", path, sql], "peers") }],
      readBack: withArrowOutput,
      figures: MEANS.parquet,
    };
  }
  return { name: `sql/parquet-${name}`, prepare };
}

function overPaimon([name, sql]: [string, string]): Case {
  async function prepare(): Promise<Contest> {
    const path = warehouse("merge");
    const peers = ["pypaimon-rust-sql", "pypaimon-rust+duckdb"].map((peer) => ({
      name: peer,
      command: pythonCommand("sql.py", [peer, path, sql], "paimon"),
      target: MAX_PYTHON_RATIO,
    }));
    return {
      trawl: sqlCommand(sql, `paimon:${path}/bench.db/lineitem`),
      peers,
      readBack: withArrowOutput,
      figures: MEANS.paimon,
      runs: 7,
    };
  }
  return { name: `sql/paimon-${name}`, prepare };
}

function overMongoDb([name, { sql, pipeline }]: [string, { sql: string; pipeline: object[] }]): Case {
  async function prepare(): Promise<Contest> {
    const mongo = await startOrders(DOCUMENTS);
    const queries = { "server's pipeline": JSON.stringify(pipeline), "pymongoarrow+duckdb": sql };
    return {
      trawl: sqlCommand(sql, mongo.uri("bench.orders"), "-o", `mongodb.schema=${SCHEMA}`),
      peers: Object.entries(queries).map(([peer, query]) => ({
        name: peer,
        command: pythonCommand("sql.py", [peer, mongo.uri(), query], "mongodb"),
        target: MAX_PYTHON_RATIO,
      })),
      readBack: withArrowOutput,
      figures: MEANS.mongodb,
      runs: name === "top-n" ? 7 : 3,
      close: () => mongo.stop(),
    };
  }
  return { name: `sql/mongodb-${name}`, prepare };
}

function loopbackBytes(): number {
  return Number(/\blo:\s*(\d+)/.exec(readFileSync("/proc/net/dev", "utf8"))?.[1]);
}

/** The files are local, so on an idle machine all that crosses the loopback device is trawl's: NATS, gRPC and headers. */
async function bytesMoved(): Promise<Contest> {
  const files = lineitemFiles();
  const cluster = await startCluster({ workers: 4, env: QUIET_SERVERS });
  const trawl = sqlCommand(FEW_GROUPS, files, "--coordinator", cluster.address);
  return {
    trawl,
    peers: [{ name: "duckdb", command: pythonCommand("sql.py", ["duckdb", `${files}/*.parquet`, FEW_GROUPS]) }],
    readBack: withArrowOutput,
    async figures() {
      const before = loopbackBytes();
      await measure(trawl, undefined);
      const value = (loopbackBytes() - before) / 1e6;
      return [{ name: "moved between processes", value, unit: " MB", most: MAX_MEGABYTES_MOVED }];
    },
    close: () => cluster.stop(),
  };
}

async function eightWorkers(): Promise<Contest> {
  const { one, eight, close } = await startCappedWorkers();
  const on = ({ address }: Cluster): Command => sqlCommand(FEW_GROUPS, LINEITEM_IN_BUCKET, "--coordinator", address);
  // One worker takes minutes, so the rows are checked against DuckDB instead.
  const duckdb = pythonCommand("sql.py", ["duckdb", `${lineitemFiles()}/*.parquet`, FEW_GROUPS, "arrow"]);
  const peers = [{ name: "one worker", command: on(one), target: 1 / 7, otherRows: true }];
  async function beforeEach(): Promise<void> {
    checked ??= Promise.all([on(eight), duckdb].map((command) => digest(command, undefined)));
    const [ours, theirs] = await checked;
    if (ours !== theirs) throw new Error(`The rows differ. trawl: ${ours}; DuckDB: ${theirs}`);
  }
  let checked: Promise<string[]> | undefined;
  return { trawl: on(eight), peers, beforeEach, runs: 1, close };
}

export const cases: Case[] = [
  ...Object.entries(PARQUET_QUERIES).map(overParquet),
  ...Object.entries(PAIMON_QUERIES).map(overPaimon),
  ...Object.entries(MONGODB_QUERIES).map(overMongoDb),
  { name: "sql/bytes-moved", prepare: bytesMoved },
  { name: "sql/eight-workers", prepare: eightWorkers },
];
