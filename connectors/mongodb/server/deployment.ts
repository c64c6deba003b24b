import { type ConnectionCheckedOutEvent, MongoClient, type MongoClientOptions, type ReadPreference } from "mongodb";
import { cached } from "../../../shared/runtime/cached.ts";
import { invalidRequest, notSupported, TrawlError } from "../../../shared/runtime/errors.ts";
import { connectionString, type MongoUri, type Parameter, parameterOf, withDefaults } from "../uri.ts";
import { briefly } from "./interrupt.ts";

/** A cursor, the commands that kill it, and one to spare. */
const POOL: MongoClientOptions = { maxPoolSize: 4, minPoolSize: 0 };
const DEFAULTS: readonly Parameter[] = [
  ["appName", "trawl"],
  ["connectTimeoutMS", "10000"],
  ["serverSelectionTimeoutMS", "10000"],
];
const DEFAULT_READ_TIMEOUT_MS = "600000";
/** These choose among servers, and so mean nothing to a client of one. */
const CHOOSES_SERVER = /^(replicaset|directconnection|readpreference(tags)?|maxstalenessseconds|srv.*)$/;
const MIN_STALENESS_SECONDS = 90;

/** A client that reaches one server only, and the read preference to tell it. */
export interface PinnedServer {
  readonly client: MongoClient;
  readonly readPreference: ReadPreference;
}

/** The clients of one standalone server, replica set or sharded cluster. They connect on first use. */
export class Deployment {
  /** Chooses a server for each command. */
  readonly client: MongoClient;
  private readonly uri: MongoUri;
  private readonly direct = new Map<string, MongoClient>();
  private isClosed = false;
  /** A standalone server or a lone router, for which `client` has nothing to choose. */
  private isOneServer = false;

  constructor(uri: MongoUri) {
    // The plan chooses the read concern. And with timeoutMS the driver would add what a getMore must not have.
    const parameters = uri.parameters.filter(([name]) => name !== "readconcernlevel" && name !== "timeoutms");
    const readTimeout: Parameter = ["socketTimeoutMS", parameterOf(uri, "timeoutMS") ?? DEFAULT_READ_TIMEOUT_MS];
    this.uri = withDefaults({ ...uri, parameters }, [...DEFAULTS, readTimeout]);
    checkParameters(this.uri);
    this.client = new MongoClient(connectionString(this.uri), POOL);
  }

  /**
   * A cursor lives on the server that opened it, and the driver's `command` would choose anew for each batch. No other
   * command may run on `client` meanwhile, since the server is known by the pool that lends the connection.
   */
  async pin(): Promise<PinnedServer> {
    const { client } = this;
    const { readPreference } = client;
    if (this.isOneServer && !this.isClosed) return { client, readPreference };
    let address = "";
    // A pool has the server's configured name. A command's event has its IP address, which a certificate may not name.
    const note = (event: ConnectionCheckedOutEvent): void => {
      address = event.address;
    };
    client.on("connectionCheckedOut", note);
    try {
      const { setName } = await client.db("admin").command({ hello: 1 }, { readPreference });
      this.isOneServer = setName === undefined && this.uri.scheme === "mongodb" && this.uri.hosts.length === 1;
      return { client: this.isOneServer ? client : this.clientOf(address), readPreference };
    } finally {
      client.off("connectionCheckedOut", note);
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await briefly(Promise.allSettled([this.client, ...this.direct.values()].map((client) => client.close())));
  }

  private clientOf(address: string): MongoClient {
    if (this.isClosed) throw new TrawlError("CANCELLED", "The scan was cancelled.");
    return cached(this.direct, address, () => {
      const { tls, credentials } = this.client.options;
      const parameters = this.uri.parameters.filter(([name]) => !CHOOSES_SERVER.test(name));
      const host = address.startsWith("/") ? encodeURIComponent(address) : address;
      // An SRV name implies TLS, and its TXT record may name the user's database.
      const implied: Parameter[] = credentials === undefined ? [] : [["authSource", credentials.source]];
      if (tls && parameterOf(this.uri, "ssl") === undefined) implied.push(["tls", "true"]);
      const uri = withDefaults({ ...this.uri, scheme: "mongodb", hosts: [host], parameters }, implied);
      return new MongoClient(connectionString(uri), { ...POOL, directConnection: true });
    });
  }
}

function checkParameters(uri: MongoUri): void {
  const staleness = Number(parameterOf(uri, "maxStalenessSeconds") ?? -1);
  const narrows = staleness !== -1 || uri.parameters.some(([name, value]) => name === "readpreferencetags" && value);
  if (narrows && (parameterOf(uri, "readPreference") ?? "primary") === "primary") {
    throw invalidRequest("Read preference primary takes neither tags nor a staleness. Add readPreference=secondary.");
  }
  if (staleness !== -1 && !(staleness >= MIN_STALENESS_SECONDS)) {
    throw invalidRequest(`maxStalenessSeconds must be ${MIN_STALENESS_SECONDS} or more.`);
  }
  if (parameterOf(uri, "loadBalanced") === "true") {
    throw notSupported("loadBalanced=true is not supported. Name the routers themselves.");
  }
}
