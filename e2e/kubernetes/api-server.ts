// A real kube-apiserver on a real etcd, both on loopback. No node joins it, so it runs no pod.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { program } from "../../scripts/tools.ts";
import { acceptsConnections, Daemon, type Finished, freePort, run, scratchFolder } from "../../testing/processes.ts";

export interface ApiServer {
  kubectl(args: string[], input?: string): Promise<Finished>;
  stop(): Promise<unknown>;
}

const flagsOf = (values: Record<string, string | number>): string[] =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

async function startEtcd(folder: string): Promise<{ daemon: Daemon; url: string }> {
  const [url, peer] = [await freePort(), await freePort()].map((port) => `http://127.0.0.1:${port}`);
  const flags = flagsOf({
    "data-dir": join(folder, "etcd"),
    "listen-client-urls": url,
    "advertise-client-urls": url,
    "listen-peer-urls": peer,
    "initial-advertise-peer-urls": peer,
    "initial-cluster": `default=${peer}`,
  });
  const daemon = new Daemon(program("etcd"), flags);
  await daemon.until("etcd serves", () => daemon.output.includes("ready to serve client requests"));
  return { daemon, url };
}

export async function startApiServer(): Promise<ApiServer> {
  const folder = scratchFolder();
  const [token, port, etcd] = [randomUUID(), await freePort(), await startEtcd(folder)];
  const [keyFile, tokenFile, certificate] = ["key.pem", "tokens.csv", "apiserver.crt"].map((name) =>
    join(folder, name),
  );
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(keyFile, privateKey.export({ type: "sec1", format: "pem" }));
  writeFileSync(tokenFile, `${token},admin,admin,system:masters\n`);
  const server = new Daemon(
    program("kube-apiserver"),
    flagsOf({
      "etcd-servers": etcd.url,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      // The reconciler would refuse to publish a loopback address.
      "endpoint-reconciler-type": "none",
      "secure-port": port,
      "cert-dir": folder,
      "token-auth-file": tokenFile,
      "service-account-issuer": "trawl-tests",
      "service-account-key-file": keyFile,
      "service-account-signing-key-file": keyFile,
      "service-cluster-ip-range": "10.0.0.0/24",
    }),
  );
  const connection = flagsOf({
    server: `https://127.0.0.1:${port}`,
    token,
    "certificate-authority": certificate,
    "cache-dir": join(folder, "cache"),
    // A developer's own configuration names real clusters.
    kubeconfig: "/dev/null",
  });
  const kubectl: ApiServer["kubectl"] = (args, input) => run(program("kubectl"), [...connection, ...args], { input });
  await server.until("it listens", async () => existsSync(certificate) && (await acceptsConnections(port)));
  await server.until("it is ready", async () => (await kubectl(["get", "--raw", "/readyz"])).status === 0);
  return { kubectl, stop: () => Promise.all([server.stop(), etcd.daemon.stop()]) };
}
