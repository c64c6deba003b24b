// Arrow IPC, as a file (Feather 2) or as a stream.
import { resolveColumn } from "../../shared/columns/schema/resolve.ts";
import { damaged, nameFile, unsupported } from "../file-fault.ts";
import type { ByteRange, Format } from "../format.ts";
import { headerWindow, readOutline } from "./messages.ts";
import { type ArrowFile, messagesOf, readRows } from "./read.ts";
import { readSchema } from "./schema.ts";
import { HEADER_KIND } from "./vocabulary.ts";

export const arrow: Format = {
  optionNames: [],
  async open(file) {
    const fail = (thrown: unknown): never => {
      throw nameFile(file.uri, thrown instanceof RangeError ? damaged("a header is malformed") : thrown);
    };
    const opened = await readOutline(file)
      .then((outline): ArrowFile => ({ file, outline, columns: readSchema(outline.schema) }))
      .catch(fail);
    const fields = opened.columns.map(({ field }) => field);
    const places = new Map(fields.map(({ name }, place) => [name, place]));
    const placeOf = (name: string): number => {
      const place = places.get(name) ?? fields.indexOf(resolveColumn(name, fields));
      const { unknown } = opened.columns[place];
      if (unknown !== undefined) throw nameFile(file.uri, unsupported(unknown), name);
      return place;
    };
    return {
      fields,
      split: (targetBytes) => split(opened, targetBytes).catch(fail),
      async *read(request) {
        try {
          yield* readRows(opened, request.columns.map(placeOf), request);
        } catch (thrown) {
          fail(thrown);
        }
      },
    };
  },
};

async function split({ file, outline }: ArrowFile, targetBytes: number): Promise<ByteRange[]> {
  const cuts = [outline.start];
  const consider = (start: number): void => {
    if (start - cuts[cuts.length - 1] >= targetBytes) cuts.push(start);
  };
  if (outline.footer !== undefined) outline.footer.batches.slice(1).forEach(consider);
  // A stream has no footer, and over a network each of its headers would cost a round trip.
  else if (!file.remote) {
    for await (const { kind, start } of messagesOf(headerWindow(file), outline, outline.start, outline.end, false)) {
      if (kind === HEADER_KIND.batch) consider(start);
    }
  }
  return cuts.map((start, i) => ({ start, end: cuts[i + 1] ?? outline.end }));
}
