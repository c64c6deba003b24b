// What every kind of plan starts from.
import type { PlanHints, Selection } from "../../source.ts";
import type { MongoOptions } from "../options.ts";
import type { ChosenSchema } from "../schema/choose.ts";
import type { Deployment } from "../server/deployment.ts";
import { isRouter } from "../server/snapshot.ts";
import type { MongoSpec } from "../spec.ts";
import type { CollectionSize, Survey } from "../survey.ts";

/** The first releases that behave so. */
export const WIRE_VERSION = {
  /** MongoDB 6.0 checks a collection's UUID in a query. */
  checksUuid: 17,
  /** MongoDB 8.2 ends a read on a secondary before it deletes a moved chunk that the read needs. */
  endsStaleReads: 27,
  /** MongoDB 8.3 is tested to skip the right buckets of a time series, also for times before 1970 or after 2038. */
  skipsBuckets: 28,
};

/** A namespace that was found and given a schema. */
export interface Opened {
  readonly uri: MongoSpec["uri"];
  readonly options: MongoOptions;
  readonly deployment: Deployment;
  readonly survey: Survey;
  readonly schema: ChosenSchema;
}

interface Common {
  readonly spec: Omit<MongoSpec, "resume">;
  readonly wireVersion: number;
}

export interface Planning extends Opened, Common {
  readonly size: CollectionSize;
  readonly selection: Selection;
  readonly hints: PlanHints;
}

export async function commonSpec(opened: Opened): Promise<Common> {
  const { uri, options, deployment, survey, schema } = opened;
  const hello = await deployment.client.db("admin").command({ hello: 1 });
  const wireVersion: number = hello.maxWireVersion;
  const uuid = survey.namespace.kind === "collection" ? survey.namespace.uuid : undefined;
  const spec = {
    v: 1,
    uri,
    schema: schema.fields,
    mismatch: options.mismatch,
    ...(wireVersion >= WIRE_VERSION.checksUuid ? { uuid } : { listedUuid: uuid }),
    isSharded: isRouter(hello),
    batchSize: options.batchSize,
    queryTimeoutMs: options.queryTimeoutMs,
    catchUpTimeoutMs: options.catchUpTimeoutMs,
  } as const;
  return { spec, wireVersion };
}
