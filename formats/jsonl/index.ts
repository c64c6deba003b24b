import { booleanOption, choiceOption } from "../../shared/runtime/options.ts";
import type { Format } from "../format.ts";
import { TEXT_OPTIONS, textOptions } from "../text/options.ts";
import { wantedFields } from "../text/read.ts";
import { TextSource } from "../text/source.ts";
import { JsonDecoder } from "./decoder.ts";
import { inferFields } from "./infer.ts";
import { headIsLines, MULTILINE, readInAnyLayout } from "./layout.ts";

export const jsonl: Format = {
  optionNames: [...TEXT_OPTIONS, "jsonl.unknown-keys", MULTILINE],
  async open(file, { options: given, planned, inputBytes }) {
    const ignoreUnknownKeys = choiceOption(given, "jsonl.unknown-keys", ["error", "ignore"]) === "ignore";
    const isMultiline = booleanOption(given, MULTILINE) ?? false;
    const options = { ...textOptions(given), ignoreUnknownKeys };
    let opening: Promise<TextSource> | undefined;
    const open = (): Promise<TextSource> => {
      opening ??= TextSource.open(file, options);
      return opening;
    };
    const fields = planned ?? (await inferFields(await open(), { ...options, inputBytes }, isMultiline));
    return {
      fields,
      async split(targetBytes) {
        const source = await open();
        const ranges = source.split(targetBytes);
        return ranges.length < 2 || (!isMultiline && (await headIsLines(source)))
          ? ranges
          : [{ start: 0, end: file.size }];
      },
      async *read(request) {
        // Only plain text has a second range, whose reader therefore need not fetch the file's start.
        const source = request.range?.start ? new TextSource(file, { compression: "none" }) : await open();
        const makeDecoder = (): JsonDecoder => new JsonDecoder(fields, wantedFields(fields, request), options);
        yield* readInAnyLayout(source, request, isMultiline, makeDecoder);
      },
    };
  },
};
