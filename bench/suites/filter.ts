import { fileScan } from "../servers.ts";
import { type Case, pythonCommand } from "../suite.ts";
import { events, lineitem } from "./parquet.ts";

const MAX_MEGABYTES = 700;

type Comparison = readonly [column: string, sign: "=" | "<=", value: number | string];

function filtered(name: string, file: () => string, [column, sign, value]: Comparison, columns?: string): Case {
  return {
    name: `filter/${name}`,
    async prepare() {
      const path = file();
      const peers = ["polars", "duckdb", "pyarrow"].map((peer) => ({
        name: peer,
        command: pythonCommand("filter_parquet.py", [peer, path, columns ?? "*", column, sign, `${value}`], "peers"),
        target: 1,
      }));
      const where = `${column} ${sign} ${typeof value === "string" ? `'${value}'` : value}`;
      const flags = ["--where", where, ...(columns === undefined ? [] : ["--columns", columns])];
      return { ...fileScan(path, ...flags), peers, maxMegabytes: MAX_MEGABYTES };
    },
  };
}

const byPyarrow = (): string => lineitem("zstd");
const byDuckdb = (): string => events("duckdb");
const byPolars = (): string => events("polars");

// The first four keep 1% of the rows, from every page.
export const cases: Case[] = [
  filtered("few-columns", byPyarrow, ["l_suppkey", "<=", 100], "l_orderkey,l_suppkey,l_extendedprice"),
  filtered("all-columns", byPyarrow, ["l_suppkey", "<=", 100]),
  filtered("few-columns-of-events", byDuckdb, ["score", "<=", 0.01], "id,customer,amount"),
  filtered("all-columns-of-events", byPolars, ["score", "<=", 0.01]),
  filtered("one-row-by-key", byDuckdb, ["id", "=", 4_321_987]),
  filtered("one-row-by-key-with-page-index", byPolars, ["id", "=", 4_321_987]),
  // No statistics help, so the whole column is tested. It finds about six rows.
  filtered("rows-by-unsorted-key", byPolars, ["customer", "=", 123_456]),
  filtered("one-string-in-5000", byDuckdb, ["city", "=", "city 1234"]),
];
