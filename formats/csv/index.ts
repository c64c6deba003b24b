import { type Field, UTF8 } from "../../shared/columns/types.ts";
import type { Options } from "../../shared/runtime/options.ts";
import type { Format } from "../format.ts";
import { schemaHint } from "../text/advice.ts";
import { TextFault } from "../text/fault.ts";
import { MAX_ROW_BYTES } from "../text/limits.ts";
import { readBatches, wantedFields } from "../text/read.ts";
import { TextSource } from "../text/source.ts";
import { CsvDecoder } from "./decoder.ts";
import { inferFields } from "./infer.ts";
import { HEADER_ADVICE } from "./layout/first-row.ts";
import { type CsvLayout, readLayout } from "./layout/layout.ts";
import { CSV_OPTIONS, type CsvOptions, csvOptions } from "./options.ts";
import {
  checkBeyondSample,
  checkConventions,
  checkDelimiters,
  checkHeaders,
  type Findings,
  restoreLateOrders,
  type Unusual,
} from "./together.ts";

const MAX_WARNINGS = 5;
/** Finding the first row of a range may read as much as the longest allowed row, which a network makes dear. */
const MIN_REMOTE_RANGE_BYTES = 4 * MAX_ROW_BYTES;

/** For each scan that is being planned, by the URI of the file. */
const findings = new WeakMap<Options, Map<string, Findings>>();

export const csv: Format = {
  optionNames: CSV_OPTIONS,
  async open(file, { options: given, planned, together, inputBytes }) {
    const options = csvOptions(given);
    const source = await TextSource.open(file, options);
    try {
      const layout = await readLayout(source, options, planned);
      const inferred =
        planned === undefined ? await inferFields(source, layout, { ...options, inputBytes }) : undefined;
      const fields = inferred?.fields ?? plannedFields(layout, planned ?? [], options);
      if (together !== undefined) {
        restoreLateOrders(file.uri, layout, together as Unusual);
        checkBeyondSample(file.uri, layout, fields, together as Unusual);
      }
      if (inferred !== undefined)
        findings.set(given, (findings.get(given) ?? new Map()).set(file.uri, findingsOf(file.uri, layout, fields)));
      const remarks = inferred === undefined ? [] : [...layout.remarks, ...inferred.remarks].slice(0, MAX_WARNINGS);
      return {
        fields,
        warnings: await Promise.all(remarks.map((remark) => source.describe(remark))),
        split: async (targetBytes) =>
          source.split(file.remote ? Math.max(targetBytes, MIN_REMOTE_RANGE_BYTES) : targetBytes),
        read: (request) =>
          readBatches(source, request, () => new CsvDecoder(source, layout, wantedFields(fields, request), options)),
      };
    } catch (thrown) {
      throw await source.explain(thrown);
    }
  },
  checkTogether(files, options) {
    const found = files.map(({ uri }) => {
      const one = findings.get(options)?.get(uri);
      if (one === undefined) throw new Error(`${uri} was not opened with these options.`);
      return one;
    });
    if (csvOptions(options).header === false) checkDelimiters(found);
    checkHeaders(found);
    return checkConventions(found);
  },
};

function findingsOf(uri: string, { names, dialect, judge, spellings }: CsvLayout, fields: readonly Field[]): Findings {
  const conventions = names.flatMap((name, column) => {
    const convention = spellings.conventionOf(column, fields[column].type);
    return convention === undefined ? [] : [[name, convention] as const];
  });
  const { lateOrders } = spellings;
  return {
    uri,
    delimiter: dialect.delimiter,
    names,
    verdict: judge?.(),
    conventions: new Map(conventions),
    lateOrders,
  };
}

function plannedFields(layout: CsvLayout, planned: readonly Field[], options: CsvOptions): Field[] {
  const { names, dataStart, judge } = layout;
  const byName = new Map(planned.map((field) => [field.name, field]));
  return names.map((name) => {
    const field = byName.get(name);
    if (field !== undefined) return field;
    // Adding the column would turn a first row of data into names.
    const way =
      judge === undefined || judge().kind === "header"
        ? `Set ${schemaHint(options.schema, name, UTF8)} to add it.`
        : `This line may be data. ${HEADER_ADVICE}`;
    const message = `the files that planning looked at lack this column. ${way}`;
    throw new TextFault("SCHEMA_MISMATCH", Math.max(dataStart - 1, 0), message, name);
  });
}
