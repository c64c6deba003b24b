// What `trawl ls -o mongodb.changes=FROM` prints, and all that a follower needs to choose its next interval.
import { formatFields } from "../../../shared/columns/schema/format-type.ts";
import type { Entry } from "../../source.ts";
import type { MongoOptions } from "../options.ts";
import { chooseSchema, declaredFields } from "../schema/choose.ts";
import { describeNamespace, type Named } from "../server/catalog.ts";
import type { Deployment } from "../server/deployment.ts";
import { isRouter, type PinnedTime, pinTime, timeOf } from "../server/snapshot.ts";
import { Survey } from "../survey.ts";
import { positionOfEvent, readEvents } from "./events.ts";
import { checkHasChanges, noOplog, withRowKind } from "./plan.ts";

/** The `details` of the one entry, whose name is the present position. */
export type HeadDetails = {
  /** Missing if the user may not see it. */
  readonly uuid?: string;
  /** The position of the first change after FROM, if there is one. */
  readonly firstChange?: string;
  /** Only with FROM 0: the columns. Missing while they would be inferred from an empty collection. */
  readonly schema?: string;
  readonly warning?: string;
  /** Only with another FROM: the columns that the validator declares now. */
  readonly declared?: string;
};

export async function headOf(
  deployment: Deployment,
  named: Named,
  options: MongoOptions,
  signal: AbortSignal,
): Promise<Entry> {
  const from = options.changes?.from ?? 0n;
  // First, so that what is learned of the collection is not older than the position.
  const pin = await pinTime(deployment, named, options);
  const namespace = await describeNamespace(deployment.client.db(named.database), named.name);
  checkHasChanges(namespace);
  const { position } = pin;
  if (position === undefined) throw noOplog();

  async function ofStart(): Promise<HeadDetails> {
    const survey = new Survey(deployment, namespace, options, signal);
    const needsDocuments = options.schema === undefined && declaredFields(namespace, options) === undefined;
    if (needsDocuments && (await survey.isEmpty())) return {};
    const { fields, warnings } = await chooseSchema(survey, options);
    withRowKind(fields);
    return { schema: formatFields(fields), warning: warnings.at(0) };
  }

  async function ofChanges(to: bigint): Promise<HeadDetails> {
    const fields = declaredFields(namespace, options);
    const declared = fields && formatFields(fields);
    const isSharded = isRouter(await deployment.client.db("admin").command({ hello: 1 }));
    const { clusterTime } = timeOf(pin) as PinnedTime;
    const request = { ...options, namespace, from, to, isSharded, clusterTime, batchSize: 1 };
    for await (const [first] of readEvents(await deployment.pin(), request, signal)) {
      if (first !== undefined) return { declared, firstChange: `${positionOfEvent(first)}` };
    }
    return { declared };
  }

  const details: HeadDetails = { uuid: namespace.uuid, ...(await (from === 0n ? ofStart() : ofChanges(position))) };
  const known = Object.entries(details).filter(([, value]) => value !== undefined);
  return { name: `${position}`, kind: "position", details: Object.fromEntries(known) };
}
