import { TrawlError } from "./errors.ts";
import type { Options } from "./options.ts";

const SECRET_NAME = /secret|password|passwd|token$|access-key|credential|signature/i;
/** Hiding a shorter value would garble the message, and so give the value away. */
const MIN_SECRET_LENGTH = 6;

export function isSecretName(option: string): boolean {
  return SECRET_NAME.test(option);
}

/** Hides the user information and the secret query parameters of every URI in the text. */
export function redactUris(text: string): string {
  return text
    .replace(/(\b(?!s3[an]?:|oss:|file:)[a-z][a-z\d+]{1,20}:\/\/)\S{1,1024}@/gi, "$1***@")
    .replace(/(\b(?:s3[an]?|oss):\/\/)[^\s/:@]{1,256}:\S{1,1024}@/gi, "$1***@") // A key may hold "@", but a bucket no ":".
    .replace(/(\b[a-z][a-z\d+]{1,20}(?::\/?|\/\/))[^\s/:@]{1,256}:(?!\/)\S{1,1024}@/gi, "$1***@") // A mistyped URI.
    .replace(
      /([?&](?:sig|(?:api[-_]?)?key|[\w.-]{0,40}(?:secret|password|token|signature|properties)[\w.-]{0,40})=)[^&\s]*/gi,
      "$1***",
    );
}

/** Connectors quote no secret themselves. This is for the words of a library or a server that they pass on. */
export function redactError(thrown: unknown, options: Options): TrawlError {
  const error = TrawlError.from(thrown);
  let message = redactUris(error.message);
  for (const [name, value] of Object.entries(options)) {
    if (isSecretName(name) && value.length >= MIN_SECRET_LENGTH) message = message.replaceAll(value, "***");
  }
  return message === error.message ? error : new TrawlError(error.code, message);
}
