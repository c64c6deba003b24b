import { z } from "zod";
import type { CatalogLayout } from "../../connectors/connector.ts";
import { connectorOf, kindOf } from "../../connectors/registry.ts";
import type { Entry } from "../../connectors/source.ts";
import type { ScanRequest } from "../../shared/jobs/request.ts";
import { messageOf, TrawlError } from "../../shared/runtime/errors.ts";
import { didYouMean } from "../../shared/runtime/nearest.ts";
import type { Options } from "../../shared/runtime/options.ts";

const SCHEME = "catalog:";
const PLACE = "{}";

const OPTIONS = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)).default({});
const TABLE = z.preprocess(
  (table) => (typeof table === "string" ? { path: table } : table),
  z.strictObject({ path: z.string(), options: OPTIONS }),
);

const CATALOGS = z.record(
  z.string().regex(/^[\w.-]+$/),
  z.strictObject({
    source: z.string().min(1),
    options: OPTIONS,
    tables: z.record(z.string().regex(/^[^.]+(\.[^.]+)?$/), TABLE).default({}),
    allow: z.array(z.string()).default([]),
    writable: z.boolean().default(false),
  }),
);

export type Catalogs = z.infer<typeof CATALOGS>;
export type Catalog = Catalogs[string];

/** What a server lets requests reach. With neither, anything. */
export interface Reach {
  readonly allow?: readonly string[];
  readonly catalogs?: Catalogs;
  /** Nothing may be the target of a load. */
  readonly isReadOnly?: boolean;
}

/** The sources or the target of a request. */
interface Names {
  readonly names: readonly string[];
  readonly options: Options;
}

export function parseCatalogs(text: string): Catalogs {
  return parseSettingsFile("--catalogs", CATALOGS, text);
}

export function parseSettingsFile<Settings>(flag: string, shape: z.ZodType<Settings>, text: string): Settings {
  try {
    return shape.parse(JSON.parse(text));
  } catch (error) {
    // A JSON error quotes the text around it, which may be a secret.
    const position = /position \d+/.exec(messageOf(error))?.[0];
    const cause =
      error instanceof z.ZodError ? z.prettifyError(error) : `It is not JSON${position ? ` at ${position}` : ""}.`;
    throw new TrawlError("INVALID_REQUEST", `The file of ${flag} is wrong. ${cause}`);
  }
}

/** Lists the catalogs, each with the name of its connector. */
export const CATALOG_CONNECTORS: ScanRequest = {
  sources: [SCHEME],
  options: { connectors: "true" },
  columns: [],
  auditLog: false,
  splits: [],
};

export function listCatalogs(catalogs: Catalogs = {}, { connectors }: Options): Entry[] {
  return Object.entries(catalogs).map(([name, { source }]) => ({
    name,
    kind: "catalog",
    ...(connectors === "true" && { details: { connector: kindOf(source) } }),
  }));
}

export function asksForCatalogs(sources: readonly string[]): boolean {
  return sources.length === 1 && sources[0] === SCHEME;
}

/** Replaces `catalog:NAME/PATH` by what it stands for. Such a request reaches that catalog and nothing else. */
export function bindNames(
  request: Names,
  { allow, catalogs, isReadOnly }: Reach,
  use: "read" | "write",
): Names & Pick<Reach, "allow"> {
  if (use === "write" && isReadOnly)
    throw new TrawlError(
      "NOT_ALLOWED",
      'This user may not write. The operator can set "write" in the file of --users.',
    );
  if (!request.names.some((name) => name.startsWith(SCHEME))) return { ...request, allow: allow ?? (catalogs && []) };
  const parts = request.names.map((source) => /^catalog:([^/]*)\/?(.*)$/s.exec(source));
  const name = parts[0]?.[1];
  if (name === undefined || parts.some((part) => part?.[1] !== name)) {
    throw new TrawlError("INVALID_REQUEST", "All sources of a request must be in the same catalog.");
  }
  if (catalogs === undefined || !Object.hasOwn(catalogs, name)) {
    throw new TrawlError("NOT_FOUND", `There is no catalog "${name}".${didYouMean(name, Object.keys(catalogs ?? {}))}`);
  }
  const { source, options, allow: alsoAllowed, writable } = catalogs[name];
  if (use === "write" && !writable) throw new TrawlError("NOT_ALLOWED", `Catalog "${name}" is not marked as writable.`);
  const names = parts.map((part) => sourceWithin(source, part?.[2] ?? ""));
  const { connectionOptions, catalogAllows } = connectorOf(names[0]);
  // The storage's options, like a connector's own, decide where the catalog's secrets are sent, or whose are used.
  const taken = Object.keys(request.options).find(
    (key) => Object.hasOwn(options, key) || key.startsWith("s3.") || connectionOptions?.test(key),
  );
  if (taken !== undefined)
    throw new TrawlError("NOT_ALLOWED", `Option ${taken} is the catalog's to set, not the request's.`);
  const [before, after = ""] = source.split(PLACE);
  const root = before.replace(/\.$/, "");
  const allowed = [...(catalogAllows?.(root, after, options) ?? [root]), options["s3.endpoint"], ...alsoAllowed];
  return { names, options: { ...request.options, ...options }, allow: allowed.filter((entry) => entry !== undefined) };
}

/** Undefined for a catalog of files, which has only the tables that it declares. */
export function layoutOf({ source, options }: Catalog): CatalogLayout | undefined {
  return connectorOf(source).catalogLayout?.(source.split(PLACE)[0], options);
}

function sourceWithin(source: string, path: string): string {
  if (!source.includes(PLACE)) return path === "" ? source : `${source.replace(/\/$/, "")}/${path}`;
  // Within a URI these would start a query, a fragment or another host.
  if (/[?#@&\\]/.test(path))
    throw new TrawlError("NOT_ALLOWED", "A name in this catalog cannot hold any of ? # @ & \\.");
  return source.replace(path === "" ? /\.?\{\}/ : PLACE, () => path);
}
