import { invalidRequest } from "../../shared/runtime/errors.ts";
import type { Options } from "../../shared/runtime/options.ts";
import type { Access } from "../../shared/storage/open-storage.ts";
import type { PlannedUnit, SourceRequest, Table } from "../source.ts";
import { explainMissingFile } from "./metadata/expiry.ts";
import type { BranchSpec, PaimonSpec } from "./model/spec.ts";
import { allFiles, type PaimonUnit, type SystemUnit } from "./model/unit.ts";
import { checkDiffable } from "./plan/diff.ts";
import { planFirstPage, withFilter } from "./plan/plan.ts";
import { Report } from "./plan/report.ts";
import { describeScope, pinningOptions } from "./plan/version.ts";
import { checkReadable } from "./read/check.ts";
import { locate, parseAddress, splitSystemTable } from "./table/address.ts";
import type { BranchView, TableContext } from "./table/branch-view.ts";
import { columnsOf, factsOf } from "./table/columns.ts";
import { wantsPairs } from "./table/interval.ts";
import { checkRequestOptions, timeZoneOf } from "./table/options.ts";
import { pinScope } from "./table/scope.ts";
import { versionOption } from "./table/time-travel.ts";
import type { UnitSupply } from "./table/unit-supply.ts";

export interface PaimonRequest extends SourceRequest {
  readonly auditLog: boolean;
  /** The contents of each `--splits` file. */
  readonly splits: readonly Uint8Array[];
}

export async function openTable(
  request: PaimonRequest,
  access: Access,
): Promise<Table<PaimonSpec, PaimonUnit | SystemUnit>> {
  checkRequestOptions(access.options);
  const { source, system } = splitSystemTable(request.sources[0]);
  const address = parseAddress(source, access.options);
  const auditLog = request.auditLog || address.auditLog;
  const timeZone = timeZoneOf(access.options);
  if (system !== undefined) checkSystemRequest(system, { ...request, auditLog }, access.options);
  const located = await locate(address.target, access);
  const { home, storageOptions, vending } = located;
  const context: TableContext = { home, requestOptions: access.options, timeZone, isReadOptimized: system === "ro" };
  if (system !== undefined && system !== "ro") {
    return (await import("./system/index.ts")).openSystemTable(system, context, address.branch, located);
  }
  const report = new Report();
  const supply =
    request.splits.length === 0
      ? await ownPlanning(context, address.branch, report, auditLog)
      : await (await import("./splits/import.ts")).importSplits(context, address.branch, request.splits, access.allow);
  const { views, version, pins, repeatableWith } = supply;
  const columns = columnsOf(views, auditLog);
  return {
    ...columns,
    primaryKey: auditLog ? undefined : views[0].schema.primaryKeys,
    changeKey: views[0].schema.primaryKeys,
    facts: factsOf(views[0]),
    async plan(selection, hints) {
      const filterFields = supply.filterFields?.(columns, request.where);
      const { units, rest, states } = await supply.firstPage(selection, hints).catch(async (error) => {
        throw await explainMissingFile(error, home.storage, pins);
      });
      const branches = views.map((view) => branchSpec(view, units));
      const spec: PaimonSpec = {
        v: 1,
        root: home.root,
        auditLog,
        timeZone,
        branches,
        pins,
        storageOptions,
        vending,
        filterFields,
        [context.isReadOptimized ? "readOptimizedPaging" : "paging"]: states && { states, where: request.where },
      };
      checkReadable(spec, selection.fields);
      return {
        spec,
        units: withFilter(units, request.where),
        rest,
        version,
        repeatableWith,
        counts: report.counts,
        warnings: report.warnings,
      };
    },
  };
}

function checkSystemRequest(system: string, { auditLog, splits }: PaimonRequest, options: Options): void {
  if (auditLog) throw invalidRequest(`The system table $${system} has no audit log.`);
  if (splits.length > 0) throw invalidRequest(`Splits are read from the table itself, not from $${system}.`);
  const name = versionOption(options);
  if (name === "latest-delta" || name?.startsWith("incremental")) {
    throw invalidRequest(`The system table $${system} has no changes to read. Name the table itself.`);
  }
}

async function ownPlanning(
  context: TableContext,
  branch: string,
  report: Report,
  auditLog: boolean,
): Promise<UnitSupply> {
  const scope = await pinScope(context, branch, report.warnings);
  const [view] = scope.views;
  if (scope.kind === "changes" && scope.interval.kind === "diff") checkDiffable(view, wantsPairs(view.options));
  return {
    views: scope.views,
    ...describeScope(scope),
    repeatableWith: pinningOptions(scope),
    firstPage: (selection, hints) => planFirstPage(scope, selection, hints, report, auditLog),
  };
}

function branchSpec(
  { name, schema, fileSchemas, options }: BranchView,
  units: readonly PlannedUnit<PaimonUnit>[],
): BranchSpec {
  const used = new Set<number>();
  for (const { unit } of units) {
    if (unit.branch === name) for (const file of allFiles(unit)) used.add(file.schemaId);
  }
  return { name, schema, fileSchemas: fileSchemas.filter(({ id }) => used.has(id)), options };
}
