import type { Options } from "../../../shared/runtime/options.ts";

type Names = readonly (readonly [RegExp, string])[];

/** Catalogs hand out storage settings under Hadoop's names as well as Paimon's. */
const S3_NAMES: Names = [
  [/^(s3a?|fs\.s3a)\.access[.-]key$/, "s3.access-key"],
  [/^(s3a?|fs\.s3a)\.secret[.-]key$/, "s3.secret-key"],
  [/^(s3a?|fs\.s3a)\.session[.-]token$/, "s3.session-token"],
  [/^(s3a?|fs\.s3a)\.endpoint$/, "s3.endpoint"],
  [/^(s3a?|fs\.s3a)\.(endpoint\.)?region$/, "s3.region"],
  [/^(s3a?|fs\.s3a)\.path[.-]style[.-]access$/, "s3.path-style-access"],
];

const OSS_NAMES: Names = [
  [/^fs\.oss\.accessKeyId$/i, "s3.access-key"],
  [/^fs\.oss\.accessKeySecret$/i, "s3.secret-key"],
  [/^fs\.oss\.securityToken$/i, "s3.session-token"],
  [/^fs\.oss\.endpoint$/, "s3.endpoint"],
  [/^fs\.oss\.region$/, "s3.region"],
];

/** Lays each layer over those before it, in trawl's names. The settings for OSS count only for a table that lies there. */
export function storageOptionsOf(layers: readonly Options[], isOss: boolean): Options {
  const names = isOss ? [...S3_NAMES, ...OSS_NAMES] : S3_NAMES;
  const options = layers.reduce((below, layer) => withLayer(below, layer, names), {});
  // The endpoint that comes with credentials is often one that only the cloud's own machines reach.
  const endpoint = isOss && options["dlf.oss-endpoint"];
  return endpoint ? { ...options, "s3.endpoint": endpoint } : options;
}

/** A key pair replaces the one below it whole, so that it never meets another's session token. */
function withLayer(below: Options, layer: Options, names: Names): Options {
  const renamed = Object.entries(layer).map(([name, value]) => [
    names.find(([pattern]) => pattern.test(name))?.[1] ?? name,
    value,
  ]);
  const hasKeys = renamed.some(([name]) => name === "s3.access-key");
  const kept = Object.entries(below).filter(([name]) => !(hasKeys && name === "s3.session-token"));
  return Object.fromEntries([...kept, ...renamed]);
}
