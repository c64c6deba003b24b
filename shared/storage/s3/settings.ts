import { invalidRequest } from "../../runtime/errors.ts";
import { booleanOption, integerOption, invalidOption, type Options } from "../../runtime/options.ts";
import { headerSecret } from "../../runtime/secrets.ts";

export const S3_OPTIONS = [
  "s3.endpoint",
  "s3.region",
  "s3.provider",
  "s3.path-style-access",
  "s3.access-key",
  "s3.secret-key",
  "s3.session-token",
  "s3.anonymous",
  "s3.timeout-ms",
] as const;

const AWS_SECRETS = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const DEFAULT_TIMEOUT_MS = 8_000;
const MAX_TIMEOUT_MS = 3_600_000;

/** How to reach a store. What is undefined is left to the SDK, which reads the AWS variables and profiles. */
export interface S3Settings {
  readonly endpoint?: string;
  readonly region?: string;
  readonly pathStyle: boolean;
  readonly credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  readonly anonymous: boolean;
  /** The longest silence from the store before a request is made again. */
  readonly timeoutMs: number;
}

export function parseSettings(options: Options): S3Settings {
  const { env } = process;
  const endpointText = options["s3.endpoint"] ?? (env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || undefined);
  const endpoint = endpointText === undefined ? undefined : parseEndpoint(endpointText);
  // Most stores outside AWS have no host name for each bucket. OSS has nothing else.
  const isOtherStore = endpoint !== undefined && !/\.(amazonaws\.com(\.cn)?|aliyuncs\.com)$/.test(endpoint);
  return {
    endpoint,
    region: regionOf(options),
    pathStyle: booleanOption(options, "s3.path-style-access") ?? isOtherStore,
    credentials: credentialsOf(options),
    anonymous: booleanOption(options, "s3.anonymous") ?? false,
    timeoutMs: Math.min(integerOption(options, "s3.timeout-ms", 1) ?? DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS),
  };
}

/** In one spelling, without a final slash. A bare host means HTTPS. */
export function parseEndpoint(text: string): string {
  const withScheme = text.includes("://") ? text.trim() : `https://${text.trim()}`;
  const url = URL.canParse(withScheme) ? new URL(withScheme) : undefined;
  if (url === undefined || !/^https?:$/.test(url.protocol) || url.username + url.password + url.search !== "") {
    // The text is not quoted, since it may hold a password.
    const message = "The S3 endpoint must be a URL such as http://localhost:9000, with no password or query in it.";
    throw invalidRequest(message);
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

export function regionOf(options: Options): string | undefined {
  const region = options["s3.region"] ?? (process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || undefined);
  // It becomes part of a host name.
  if (region !== undefined && !/^[a-z0-9][a-z0-9-]*$/i.test(region)) {
    throw invalidOption("s3.region", region, "a region such as us-east-1");
  }
  return region;
}

export function credentialsOf(options: Options): S3Settings["credentials"] {
  // The SDK reads these variables itself, and would sign with a final line break.
  for (const name of AWS_SECRETS) {
    const secret = process.env[name];
    if (secret !== undefined && secret !== secret.trim()) process.env[name] = secret.trim();
  }
  const [accessKeyId, secretAccessKey, sessionToken] = ["s3.access-key", "s3.secret-key", "s3.session-token"].map(
    (name) => headerSecret(`Option ${name}`, options[name]),
  );
  if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken };
  if (accessKeyId || secretAccessKey || sessionToken) {
    throw invalidRequest("Give both s3.access-key and s3.secret-key, or neither.");
  }
  if (!booleanOption(options, "s3.anonymous")) for (const name of AWS_SECRETS) headerSecret(name, process.env[name]);
  return undefined;
}
