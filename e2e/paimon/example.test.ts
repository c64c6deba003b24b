import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../scripts/tools.ts";
import { parseFields } from "../../shared/columns/schema/type-syntax.ts";
import { findCase, unpackFixtures } from "../../testing/paimon/fixtures.ts";
import { differenceFrom } from "../../testing/paimon/judge.ts";
import { trawl } from "../support/trawl.ts";
import { scanRows } from "./command-line.ts";

test("examples/orders gives Java's twelve rows", async () => {
  const answer = await scanRows([`paimon:${join(ROOT, "examples/orders")}`]);
  expect(differenceFrom(findCase(unpackFixtures().cases, "orders", "latest"), answer)).toBeUndefined();
  expect(answer.rows).toHaveLength(12);
});

test("trawl schema shows the key and the options, in a form that the schema options still take", async () => {
  const text = (await trawl(["schema", "paimon:examples/orders"])).stdout.toString();
  expect(text).toMatch(/\n-- primary key: order_id\n-- option: bucket=1\n/);
  expect(parseFields(text).map(({ name }) => name)).toEqual(["order_id", "customer", "status", "amount", "placed_at"]);
});
