import { expect, test } from "vitest";
import { parseAddress, splitSystemTable } from "./address.ts";

test("a system table's name ignores letter case, and those of its table and branch keep theirs", () => {
  expect(splitSystemTable("paimon:db.Orders$SNAPSHOTS")).toEqual({ source: "paimon:db.Orders", system: "snapshots" });
  expect(() => splitSystemTable("paimon:db.Orders$Binlog")).toThrow("$binlog is not supported");
  expect(parseAddress("paimon:db.Orders$branch_Fix$AUDIT_LOG", {})).toEqual({
    target: "db.Orders",
    branch: "Fix",
    auditLog: true,
  });
});
