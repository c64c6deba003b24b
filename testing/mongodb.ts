// Real MongoDB deployments on free loopback ports.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Document, MongoClient } from "mongodb";
import { type Program, program } from "../scripts/tools.ts";
import { acceptsConnections, Daemon, eventually, freePort, scratchFolder } from "./processes.ts";

export const MONGO_ROOT = { user: "root", password: "r00t-p@ss/word" };

const COMMON_FLAGS = [
  ...["--bind_ip", "127.0.0.1", "--quiet"],
  ...["--setParameter", "enableTestCommands=1", "--setParameter", "diagnosticDataCollectionEnabled=false"],
];

/** The newest release that conda-forge has, and the oldest that the manual promises. */
export const RELEASES = ["newest", "5.0"] as const;
export type Release = (typeof RELEASES)[number];

interface ServerSettings {
  readonly release?: Release;
  readonly cacheGb?: number;
}

export interface Login {
  readonly user: string;
  readonly password: string;
}

/** One mongod or mongos, which can be stopped and started again on the same port and files. */
export class MongoServer {
  daemon!: Daemon;

  private constructor(
    readonly port: number,
    private readonly name: Program,
    private readonly folder: string,
    private readonly flags: readonly string[],
  ) {}

  static async start(
    name: "mongod" | "mongos",
    flags: readonly string[] = [],
    { release = "newest", cacheGb = 0.25 }: ServerSettings = {},
  ): Promise<MongoServer> {
    const folder = scratchFolder();
    const storage = name === "mongod" ? ["--dbpath", folder, "--wiredTigerCacheSizeGB", `${cacheGb}`] : [];
    const versioned = release === "newest" ? name : (`${name}-${release}` as const);
    const allFlags = ["--unixSocketPrefix", folder, ...storage, ...flags];
    const server = new MongoServer(await freePort(), versioned, folder, allFlags);
    await server.resume();
    return server;
  }

  get address(): string {
    return `127.0.0.1:${this.port}`;
  }

  get socketPath(): string {
    return join(this.folder, `mongodb-${this.port}.sock`);
  }

  async resume(): Promise<void> {
    this.daemon = new Daemon(program(this.name), ["--port", `${this.port}`, ...COMMON_FLAGS, ...this.flags]);
    await this.daemon.until(`${this.name} listens`, () => acceptsConnections(this.port));
  }

  /** Runs one command on the admin database of this very server. */
  async command(command: Document, login?: Login): Promise<Document> {
    const auth = login && { username: login.user, password: login.password };
    const client = new MongoClient(`mongodb://${this.address}`, { directConnection: true, auth });
    return client
      .db("admin")
      .command(command)
      .finally(() => client.close());
  }

  /** Makes a secondary fall behind while `action` runs. It still answers, and still votes. */
  async whileBehind<Result>(action: () => Promise<Result>): Promise<Result> {
    const configureFailPoint = "stopReplProducer";
    await this.command({ configureFailPoint, mode: "alwaysOn" });
    return action().finally(() => this.command({ configureFailPoint, mode: "off" }));
  }

  stop(): Promise<void> {
    return this.daemon.stop();
  }
}

export class MongoDeployment {
  /** With every privilege. */
  readonly client: MongoClient;

  constructor(
    /** Those that clients connect to: the members of a replica set, or the routers. */
    readonly servers: readonly MongoServer[],
    /** A sharded cluster's shards, then its config server. */
    readonly backends: readonly MongoServer[] = [],
    private readonly settings: { readonly query?: string; readonly login?: Login } = {},
  ) {
    this.client = new MongoClient(this.uri());
  }

  /** A source for trawl, such as `uri("shop.orders", "readPreference=secondary")`. */
  uri(namespace = "", query = "", login = this.settings.login): string {
    const user = login ? `${encodeURIComponent(login.user)}:${encodeURIComponent(login.password)}@` : "";
    const hosts = this.servers.map((server) => server.address).join(",");
    const parameters = [this.settings.query, query].filter(Boolean).join("&");
    return `mongodb://${user}${hosts}/${namespace}${parameters && `?${parameters}`}`;
  }

  /** Runs a command on each of `servers`. */
  onEach(command: Document): Promise<Document[]> {
    return Promise.all(this.servers.map((server) => server.command(command, this.settings.login)));
  }

  /** How many cursors are open, or reads under way, on a namespace, over all servers that hold data. */
  async openCursors(namespace: string): Promise<number> {
    // A running query of a view shows under the name of the view's collection.
    const find = namespace.slice(namespace.indexOf(".") + 1);
    const $match = { $or: [{ ns: namespace }, { "command.find": find }, { "command.aggregate": find }] };
    const pipeline = [{ $currentOp: { allUsers: true, idleCursors: true } }, { $match }];
    const holders = this.backends.length > 0 ? this.backends : this.servers;
    const replies = await Promise.all(
      holders.map((server) => server.command({ aggregate: 1, pipeline, cursor: {} }, this.settings.login)),
    );
    return replies.reduce((sum, reply) => sum + reply.cursor.firstBatch.length, 0);
  }

  /** Hands a replica set's primacy to another member, and returns the addresses of the old and the new primary. */
  async stepDown(): Promise<{ from: string; to: string }> {
    const admin = this.client.db("admin");
    const { primary: from } = await admin.command({ hello: 1 });
    // A member that has stepped down lately may take over again.
    const others = this.servers.filter(({ address }) => address !== from);
    await Promise.all(others.map((server) => server.command({ replSetFreeze: 0 }, this.settings.login)));
    await admin.command({ replSetStepDown: 20, secondaryCatchUpPeriodSecs: 15 });
    const to = await eventually("a new primary", async () => {
      const { primary } = await admin.command({ hello: 1 });
      return primary !== from && primary;
    });
    return { from, to };
  }

  async stop(): Promise<void> {
    await this.client.close().catch(() => {});
    await Promise.all([...this.servers, ...this.backends].map((server) => server.stop()));
  }
}

export async function startStandalone(cacheGb?: number, release?: Release): Promise<MongoDeployment> {
  return new MongoDeployment([await MongoServer.start("mongod", [], { cacheGb, release })]);
}

/** A replica set of one member, which is the cheapest deployment that has snapshots and changes. */
export async function startSingle(release?: Release, flags: string[] = []): Promise<MongoDeployment> {
  return new MongoDeployment(await startSet("single", 1, flags, release), [], { query: "replicaSet=single" });
}

/** A primary and a secondary that cannot take over, with no authentication. A majority needs both. */
export async function startPair(release: Release): Promise<MongoDeployment> {
  return new MongoDeployment(await startSet("pair", 2, [], release), [], { query: "replicaSet=pair" });
}

/**
 * Three members with authentication, as `MONGO_ROOT`. The first starts as the primary and the second can take over.
 * The third stays a secondary and has the tag `use:reports`.
 */
export async function startReplicaSet(): Promise<MongoDeployment> {
  const keyFile = join(scratchFolder(), "key");
  writeFileSync(keyFile, "aKeyForTestsAndNothingElse", { mode: 0o600 });
  const flags = ["--replSet", "rs", "--keyFile", keyFile, "--oplogSize", "200"];
  const servers = await Promise.all([0, 1, 2].map(() => MongoServer.start("mongod", flags)));
  await initiate("rs", servers, [{}, {}, { priority: 0, tags: { use: "reports" } }]);
  const { user, password: pwd } = MONGO_ROOT;
  await servers[0].command({ createUser: user, pwd, roles: ["root"], writeConcern: { w: servers.length } });
  return new MongoDeployment(servers, [], { query: "replicaSet=rs&authSource=admin", login: MONGO_ROOT });
}

/**
 * Two routers before the shards `shard0` and `shard1`, with no authentication and no balancer. `shard0` has a secondary,
 * which is the second of `backends`.
 */
export async function startShardedCluster(release?: Release): Promise<MongoDeployment> {
  const [[config], ...shards] = await Promise.all([
    startSet("config", 1, ["--configsvr"], release),
    startSet("shard0", 2, ["--shardsvr"], release),
    startSet("shard1", 1, ["--shardsvr"], release),
  ]);
  const flags = ["--configdb", `config/${config.address}`];
  const routers = await Promise.all([0, 1].map(() => MongoServer.start("mongos", flags, { release })));
  for (const [i, [primary]] of shards.entries()) await routers[0].command({ addShard: `shard${i}/${primary.address}` });
  await routers[0].command({ balancerStop: 1 });
  return new MongoDeployment(routers, [...shards.flat(), config]);
}

/** Only the first member can be the primary. */
async function startSet(name: string, size: number, flags: string[], release?: Release): Promise<MongoServer[]> {
  const oplog = flags.includes("--oplogSize") ? [] : ["--oplogSize", "200"];
  const start = (): Promise<MongoServer> =>
    MongoServer.start("mongod", ["--replSet", name, ...oplog, ...flags], { release });
  const servers = await Promise.all(Array.from({ length: size }, start));
  await initiate(name, servers, [{}, { priority: 0 }]);
  return servers;
}

/** Makes a replica set whose primary is the first server. */
async function initiate(name: string, servers: readonly MongoServer[], traits: Document[] = []): Promise<void> {
  const members = servers.map((server, i) => ({ _id: i, host: server.address, ...traits[i] }));
  // With chaining, a member may go on copying from an old primary, and majority writes wait for it.
  const settings = { heartbeatIntervalMillis: 500, chainingAllowed: false, catchUpTimeoutMillis: 2_000 };
  const [first] = servers;
  await first.command({ replSetInitiate: { _id: name, members, settings } });
  await first.daemon.until("it is the primary", async () => {
    await first.command({ replSetStepUp: 1 }).catch(() => {});
    return (await first.command({ hello: 1 })).isWritablePrimary;
  });
}
