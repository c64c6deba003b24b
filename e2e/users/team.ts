// A cluster with users, and calls to it as a client that was generated from the protos makes them.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { credentials, Metadata } from "@grpc/grpc-js";
import { tableFromIPC } from "apache-arrow";
import { flightProto, trawlProto } from "../../shared/grpc/protos.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { type Cluster, startCluster } from "../support/cluster.ts";
import { trawl } from "../support/trawl.ts";

export const ROOT_TOKEN = "the-cluster-token";

/** Calls of both services at one server, with one token. */
export class Calls {
  readonly headers = new Metadata();
  readonly scans;
  readonly flight;

  constructor(address: string, token: string) {
    this.headers.set("authorization", `Bearer ${token}`);
    this.scans = new trawlProto.ScanService(address, credentials.createInsecure());
    this.flight = new flightProto.FlightService(address, credentials.createInsecure());
  }

  /** The reply, or all replies of a stream. */
  call(service: "scans" | "flight", method: string, request: object = {}) {
    const client = this[service];
    if (client[method].responseStream) return client[method](request, this.headers).toArray();
    return new Promise((resolve, reject) => {
      client[method](request, this.headers, (error, reply) => (error ? reject(error) : resolve(reply)));
    });
  }

  info(command: object | Buffer) {
    const cmd = Buffer.isBuffer(command) ? command : Buffer.from(JSON.stringify(command));
    return this.call("flight", "GetFlightInfo", { type: "CMD", cmd });
  }

  /** The rows of a ticket as Arrow's own reader decodes them, and the position after each batch. */
  async read(ticket: Uint8Array) {
    const messages = await this.call("flight", "DoGet", { ticket });
    const parts = messages.flatMap(({ dataHeader, dataBody }) => {
      const header = Buffer.concat([dataHeader], Math.ceil(dataHeader.length / 8) * 8);
      return [Buffer.from(new Int32Array([-1, header.length]).buffer), header, dataBody];
    });
    const rows = tableFromIPC(Buffer.concat(parts))
      .toArray()
      .map((row) => row.toArray().join());
    return { rows: rows.sort(), positions: messages.slice(1).map(({ appMetadata }) => appMetadata) };
  }
}

/** The code and the message with which a call fails. */
export function refusal(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => "It was served.",
    (error) => `${error.metadata?.get("trawl-error-code")}: ${error.details}`,
  );
}

export class Team {
  readonly home = scratchFolder();
  readonly usersFile = join(this.home, "users.json");
  readonly catalogsFile = join(this.home, "catalogs.json");
  cluster: Cluster;

  /** Returns the file's path. */
  write(path: string, text: string): string {
    mkdirSync(join(this.home, path, ".."), { recursive: true });
    writeFileSync(join(this.home, path), text);
    return join(this.home, path);
  }

  async start(users: object, catalogs: object): Promise<void> {
    writeFileSync(this.usersFile, JSON.stringify(users));
    writeFileSync(this.catalogsFile, JSON.stringify(catalogs));
    const env = { TRAWL_TOKEN: ROOT_TOKEN, TRAWL_HTTP: "127.0.0.1:0" };
    const coordinatorFlags = ["--users", this.usersFile, "--catalogs", this.catalogsFile, "--allow", this.home];
    this.cluster = await startCluster({ workers: 1, slots: 2, env, coordinatorFlags });
  }

  get coordinator() {
    return this.cluster.coordinators[0];
  }

  get worker() {
    return this.cluster.workers[0];
  }

  /** Waits until the coordinator and the worker both have the new users. */
  async replaceUsers(users: object): Promise<void> {
    const received = (): number => this.worker.logged("users received").length;
    await this.worker.until("it has the first users", received);
    const before = received();
    writeFileSync(this.usersFile, JSON.stringify(users));
    this.coordinator.child.kill("SIGHUP");
    await this.worker.until("it has the new users", () => received() > before);
  }

  async trawl(token: string, ...args: string[]) {
    const env = { TRAWL_TOKEN: token, TRAWL_COORDINATOR: this.cluster.address };
    const { status, stdout, stderr } = await trawl(args, { env });
    return { status, stdout: stdout.toString(), stderr };
  }

  http(token: string, path: string, method = "GET", server = this.coordinator): Promise<Response> {
    const headers = { authorization: `Bearer ${token}` };
    return fetch(`http://${server.logged("ready")[0].http}${path}`, { method, headers });
  }
}
