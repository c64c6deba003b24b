import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

/**
 * A job runs only on workers whose protocol is at least that of the coordinator which planned it. Raise it in a release
 * whose plans an older worker would not read as they were meant.
 */
export const PROTOCOL = 2;

/** The gRPC header in which a server gives its version. */
export const VERSION_HEADER = "trawl-version";

/** The one release whose servers and jobs say neither. */
export const FIRST_RELEASE = { version: "0.1.0", protocol: 1 };
