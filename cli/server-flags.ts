// The flags that a coordinator and a worker have in common.
import { type Command, Option } from "commander";
import { TrawlError } from "../shared/runtime/errors.ts";
import { headerSecret, trimmedSecret } from "../shared/runtime/secrets.ts";
import type { ServerSettings } from "../shared/server/settings.ts";
import { duration, memorySize, readFlagFile, wholeNumber } from "./flag-values.ts";

export interface ServerFlags {
  nats: string;
  natsCreds?: string;
  natsCa?: string;
  natsCert?: string;
  natsKey?: string;
  natsReplicas?: number;
  listen: string;
  http?: string;
  token?: string;
  clusterKey?: string;
  tlsCert?: string;
  tlsKey?: string;
  tlsCa?: string;
  memory?: number;
  logLevel: string;
}

/** Every flag of a server is also a variable: `--nats-creds` is TRAWL_NATS_CREDS. */
export function flag(syntax: string, description: string): Option {
  const option = new Option(syntax, description);
  return option.env(`TRAWL_${option.name().toUpperCase().replaceAll("-", "_")}`);
}

export function durationFlag(syntax: string, description: string, usual: string): Option {
  return flag(syntax, description).argParser(duration).default(duration(usual), usual);
}

export function memoryFlag(): Option {
  return flag("--memory <size>", "the budget for rows on their way to readers (default: 512MB)").argParser(memorySize);
}

export function logLevelFlag(usual: string): Option {
  return flag("--log-level <level>", "how much to log").choices(["debug", "info", "warn", "error"]).default(usual);
}

export function addServerFlags(command: Command, listen: string): Command {
  return command
    .addOption(
      flag("--nats <url>", "NATS servers with JetStream, separated by commas").default("nats://127.0.0.1:4222"),
    )
    .addOption(flag("--listen <host:port>", "the gRPC address").default(listen))
    .addOption(flag("--http <host:port>", "serve probes, metrics and a coordinator's dashboard here"))
    .addOption(flag("--token <token>", "the bearer token of the servers and the administrator"))
    .addOption(flag("--cluster-key <key>", "the secret that all servers of the cluster share"))
    .addOption(flag("--tls-cert <file>", "serve TLS with this certificate"))
    .addOption(flag("--tls-key <file>", "the certificate's private key"))
    .addOption(flag("--tls-ca <file>", "the authority that signed the workers' certificates"))
    .addOption(flag("--nats-creds <file>", "a NATS credentials file"))
    .addOption(flag("--nats-ca <file>", "use TLS with NATS, and trust this authority"))
    .addOption(flag("--nats-cert <file>", "a client certificate for NATS"))
    .addOption(flag("--nats-key <file>", "that certificate's private key"))
    .addOption(
      flag("--nats-replicas <n>", "copies of the job state (default: 3 on a NATS cluster)").argParser(
        wholeNumber(1, 5),
      ),
    )
    .addOption(memoryFlag())
    .addOption(logLevelFlag("info"));
}

/** An empty variable counts as unset, as compose files and templates produce them. */
export async function settingsOf(name: string, flags: ServerFlags): Promise<ServerSettings> {
  const { serverLog } = await import("../shared/runtime/log.ts");
  const { parseHostPort } = await import("../shared/server/address.ts");
  const { Gate } = await import("../shared/server/gate.ts");
  const file = (flag: string, path?: string): Buffer | undefined => (path ? readFlagFile(flag, path) : undefined);
  const [cert, key] = [file("--tls-cert", flags.tlsCert), file("--tls-key", flags.tlsKey)];
  if ((cert === undefined) !== (key === undefined))
    throw new TrawlError("INVALID_REQUEST", "TLS needs both --tls-cert and --tls-key.");
  const token = headerSecret("The token (TRAWL_TOKEN)", flags.token);
  return {
    nats: {
      url: flags.nats,
      credentials: file("--nats-creds", flags.natsCreds),
      ca: file("--nats-ca", flags.natsCa)?.toString(),
      cert: file("--nats-cert", flags.natsCert)?.toString(),
      key: file("--nats-key", flags.natsKey)?.toString(),
      replicas: flags.natsReplicas,
    },
    listen: parseHostPort(flags.listen, "--listen"),
    http: flags.http ? parseHostPort(flags.http, "--http") : undefined,
    security: {
      token,
      gate: new Gate(token),
      tls: cert && key && { cert, key, ca: file("--tls-ca", flags.tlsCa) },
    },
    clusterKey: trimmedSecret("The cluster key (TRAWL_CLUSTER_KEY)", flags.clusterKey),
    memoryBytes: flags.memory,
    log: serverLog(name, flags.logLevel),
  };
}
