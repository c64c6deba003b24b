import type { Options } from "../../runtime/options.ts";
import { credentialsOf, type S3Settings } from "./settings.ts";

const MARGIN_MS = 5 * 60_000;
const LEAST_PAUSE_MS = 1_000;

/** Who issued the keys in a request's options, and has new ones when those expire. */
export interface KeyIssuer {
  /** Equal only for issuers whose keys may stand in for each other. */
  readonly id: string;
  /** When the keys in the options expire. */
  readonly expiresAtMs: number;
  issue(signal: AbortSignal): Promise<{ readonly options: Options; readonly expiresAtMs: number }>;
}

/** The latest keys of one issuer, which all requests of a connection share. */
export class ExpiringKeys {
  private expiresAtMs: number;
  private renewAtMs: number;
  private renewal?: Promise<void>;

  constructor(
    private readonly issuer: KeyIssuer,
    public current: S3Settings["credentials"],
  ) {
    this.expiresAtMs = issuer.expiresAtMs;
    this.renewAtMs = issuer.expiresAtMs - MARGIN_MS;
  }

  /** The store refused the keys, whatever this machine's clock says of them. */
  expire(): void {
    this.expiresAtMs = 0;
    this.renewAtMs = 0;
  }

  async renewIfDue(signal: AbortSignal): Promise<void> {
    // A failure belongs to the request that asked, which may merely have been cancelled.
    while (this.renewal !== undefined) await this.renewal.catch(() => {});
    if (Date.now() < this.renewAtMs) return;
    this.renewal = this.renew(signal).finally(() => {
      this.renewal = undefined;
    });
    await this.renewal;
  }

  private async renew(signal: AbortSignal): Promise<void> {
    try {
      const { options, expiresAtMs } = await this.issuer.issue(signal);
      this.current = credentialsOf(options) ?? this.current;
      this.expiresAtMs = expiresAtMs;
    } catch (error) {
      // While the keys last, the issuer's outage need not be ours.
      if (signal.aborted || Date.now() >= this.expiresAtMs) throw error;
    }
    const leftMs = this.expiresAtMs - Date.now();
    this.renewAtMs = Date.now() + Math.max(leftMs - MARGIN_MS, leftMs / 2, LEAST_PAUSE_MS);
  }
}
