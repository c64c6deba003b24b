import { type ErrorCode, hasCode, messageOf, TrawlError } from "../shared/runtime/errors.ts";

/** A failure found deep in a decoder, which does not know its file's name; `nameFile` adds that on the way out. */
export class FileFault extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

export function damaged(detail: string): Error {
  return new FileFault("CORRUPT_DATA", `is cut or damaged: ${detail}.`);
}

export const FORMAT_ADVICE = " If it has another format, use -o format.";

export function notOfFormat(format: string): Error {
  return new FileFault("CORRUPT_DATA", `is not an ${format} file, or is cut.${FORMAT_ADVICE}`);
}

export function unsupported(feature: string): Error {
  return new FileFault("UNSUPPORTED", `uses ${feature}, which trawl cannot read.`);
}

export function overLimit(detail: string): Error {
  return new FileFault("LIMIT_EXCEEDED", `is over a limit: ${detail}.`);
}

/** For what a decompression library threw. */
export function badCompression(codec: string, thrown: unknown): Error {
  return thrown instanceof FileFault ? thrown : damaged(`${codec} data does not decompress (${messageOf(thrown)})`);
}

export function nameFile(uri: string, thrown: unknown, column?: string): unknown {
  const place = column === undefined ? uri : `${uri}, in column "${column}",`;
  if (thrown instanceof FileFault) return new TrawlError(thrown.code, `${place} ${thrown.message}`);
  // The column builders and the kernels have limits of their own, and do not know the file either.
  const isUnnamedLimit = hasCode(thrown, "LIMIT_EXCEEDED") && !thrown.message.includes(uri);
  return isUnnamedLimit ? nameFile(uri, overLimit(thrown.message.replace(/\.$/, "")), column) : thrown;
}

export function namingFile<Result>(uri: string, work: Promise<Result>): Promise<Result> {
  return work.catch((thrown) => Promise.reject(nameFile(uri, thrown)));
}

export async function* namingFileInEach<Item>(uri: string, items: AsyncIterable<Item>): AsyncGenerator<Item> {
  try {
    yield* items;
  } catch (thrown) {
    throw nameFile(uri, thrown);
  }
}
