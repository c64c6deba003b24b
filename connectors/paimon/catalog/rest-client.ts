import { sleep, systemClock } from "../../../shared/runtime/clock.ts";
import { invalidRequest, messageOf, notSupported, TrawlError } from "../../../shared/runtime/errors.ts";
import { choiceOption, type Options } from "../../../shared/runtime/options.ts";
import { backOff } from "../../../shared/runtime/retry.ts";
import { notAllowed } from "../../../shared/storage/allow-list.ts";
import type { Access } from "../../../shared/storage/open-storage.ts";
import { MetadataJson } from "../metadata/json.ts";

const TIMEOUT_SECONDS = 30;
const MAX_ANSWER_BYTES = 64 * 1024 * 1024;
const MAX_QUOTED_CHARACTERS = 300;
/** Like Java's client, this one asks five more times after these answers, and doubles its pause. */
const BUSY = { statuses: [429, 503], retries: 5, firstPauseMs: 1_000 };
const MAX_RETRY_AFTER_MS = 120_000;

interface Answer {
  readonly status: number;
  readonly text: string;
  readonly retryAfterMs?: number;
}

/** A 404, with the kind of thing that is missing, or a 501. */
export type Absence = { readonly status: 404 | 501; readonly resourceType?: string };

/** Requests to a Paimon REST catalog. No message holds the token or a header's value. */
export class RestClient {
  readonly uri: string;
  private readonly headers: Record<string, string> = {};

  constructor(private readonly access: Access) {
    const { options, allow } = access;
    const uri = normalized(options.uri);
    if (uri === undefined) {
      const example = "such as https://catalog.example.com, with no user, password or query";
      throw invalidRequest(`A REST catalog needs the option uri: an HTTP address ${example}.`);
    }
    if (allow !== undefined && !allow.some((entry) => `${uri}/`.startsWith(`${normalized(entry)}/`))) {
      throw notAllowed(`The catalog ${uri}`);
    }
    this.uri = uri;
    if (choiceOption(options, "token.provider", ["bear", "bearer", "dlf"]) === "dlf") {
      throw notSupported("token.provider=dlf is not supported. Use token.provider=bear.");
    }
    this.addHeaders(options);
    if (options.token !== undefined) this.setHeader("authorization", `Bearer ${options.token.trim()}`, "token");
  }

  /** The options that make another client like this one. */
  get options(): Options {
    const headers = Object.entries(this.headers).map(([name, value]) => [`header.${name}`, value]);
    return { uri: this.uri, ...Object.fromEntries(headers) };
  }

  /** Those of the options that start with `header.`. */
  addHeaders(options: Options): void {
    for (const [option, value] of Object.entries(options)) {
      if (option.startsWith("header.")) this.setHeader(option.slice("header.".length).toLowerCase(), value, option);
    }
  }

  async get(path: readonly string[], query: Readonly<Record<string, string>> = {}): Promise<MetadataJson | Absence> {
    const url = new URL([this.uri, "v1", ...path].join("/"));
    url.search = new URLSearchParams(query).toString();
    return this.understand(await this.fetchPatiently(url));
  }

  /** `body` is JSON. "exists" is a 409, by which the catalog says that what it should make is there already. */
  async post(path: readonly string[], body: string): Promise<MetadataJson | Absence | "exists"> {
    const answer = await this.fetchPatiently(new URL([this.uri, "v1", ...path].join("/")), body);
    return answer.status === 409 ? "exists" : this.understand(answer);
  }

  private understand(answer: Answer): MetadataJson | Absence {
    if (answer.status === 200)
      return MetadataJson.parse(answer.text.trim() || "{}", `The answer of the catalog ${this.uri}`);
    // Java goes by the code in the body. The reference server sends its 501 under the status 404.
    const { message, resourceType, code: status = answer.status } = errorBody(answer.text);
    if (status === 404 || status === 501) return { status, resourceType };
    const said = `The catalog ${this.uri} answered ${status}${message ? ` (${this.scrubbed(message)})` : ""}.`;
    if (status === 401) throw new TrawlError("UNAUTHENTICATED", `${said} Check the option token.`);
    if (status === 403) throw new TrawlError("ACCESS_DENIED", said);
    if (status < 500 && status !== 429) throw invalidRequest(said);
    const wait = answer.retryAfterMs ? ` It asks for a wait of ${Math.ceil(answer.retryAfterMs / 1000)} s.` : "";
    throw new TrawlError("SOURCE_UNAVAILABLE", said + wait);
  }

  private async fetchPatiently(url: URL, body?: string): Promise<Answer> {
    for (let tries = 1; ; tries++) {
      const answer = await this.fetch(url, body);
      if (!BUSY.statuses.includes(answer.status) || tries > BUSY.retries) return answer;
      const pauseMs = answer.retryAfterMs ?? backOff(tries, BUSY.firstPauseMs) * (1 + Math.random() / 10);
      if (pauseMs > MAX_RETRY_AFTER_MS) return answer;
      await sleep(systemClock, pauseMs, this.access.signal);
      this.access.signal.throwIfAborted();
    }
  }

  private async fetch(url: URL, body?: string): Promise<Answer> {
    const timeout = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
    const signal = AbortSignal.any([this.access.signal, timeout]);
    try {
      // A redirect would take the request past the allow list.
      const headers = body === undefined ? this.headers : { ...this.headers, "content-type": "application/json" };
      const method = body === undefined ? "GET" : "POST";
      const response = await fetch(url, { method, headers, body, redirect: "manual", signal });
      const chunks: Uint8Array[] = [];
      let bytes = 0;
      for await (const chunk of response.body ?? []) {
        bytes += chunk.length;
        if (bytes > MAX_ANSWER_BYTES) throw new Error("its answer is over 64 MiB");
        chunks.push(chunk);
      }
      const retryAfterMs = parseRetryAfter(response.headers.get("retry-after") ?? "");
      return { status: response.status, text: Buffer.concat(chunks).toString(), retryAfterMs };
    } catch (error) {
      this.access.signal.throwIfAborted();
      const why = timeout.aborted ? `no answer in ${TIMEOUT_SECONDS} s` : messageOf((error as Error).cause ?? error);
      throw new TrawlError("SOURCE_UNAVAILABLE", `Cannot reach the catalog ${this.uri}: ${this.scrubbed(why)}.`);
    }
  }

  /** Checked here because `fetch` would quote the value in its complaint. */
  private setHeader(name: string, value: string, option: string): void {
    if (!/^[\w-]+$/.test(name) || !/^[ -~]*$/.test(value)) {
      throw invalidRequest(`Option ${option} has characters that an HTTP header cannot hold.`);
    }
    this.headers[name] = value;
  }

  /** Some servers repeat the credentials that they refuse. */
  private scrubbed(text: string): string {
    const secrets = Object.values(this.headers).map((value) => value.replace(/^Bearer /, ""));
    const clean = secrets.reduce((rest, secret) => (secret === "" ? rest : rest.replaceAll(secret, "***")), text);
    return clean.replace(/\p{Cc}+/gu, " ").slice(0, MAX_QUOTED_CHARACTERS);
  }
}

/** Without a final slash; undefined unless it is a plain HTTP address. */
function normalized(text: string | undefined): string | undefined {
  if (text === undefined || !URL.canParse(text)) return undefined;
  const { protocol, origin, pathname, href } = new URL(text);
  return /^https?:$/.test(protocol) && href === origin + pathname ? href.replace(/\/+$/, "") : undefined;
}

/** Seconds, or a date. */
function parseRetryAfter(text: string): number | undefined {
  if (/^\d+$/.test(text)) return Number(text) * 1000;
  const leftMs = Date.parse(text) - Date.now();
  return leftMs > 0 ? leftMs : undefined;
}

function errorBody(text: string): { message?: string; resourceType?: string; code?: number } {
  try {
    const json = MetadataJson.parse(text, "");
    const code = json.raw("code");
    const isStatus = typeof code === "number" && code >= 400 && code < 600;
    return {
      message: json.optionalText("message"),
      resourceType: json.optionalText("resourceType"),
      code: isStatus ? code : undefined,
    };
  } catch {
    return {}; // A proxy's page, which says nothing of use.
  }
}
