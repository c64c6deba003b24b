// Stands in for a kubelet: runs a workload's container as a process, with free loopback ports and folders for volumes.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { currentNats } from "../../scripts/tools.ts";
import { acceptsConnections, Daemon, freePort, scratchFolder } from "../../testing/processes.ts";
import { TRAWL } from "../support/trawl.ts";

// biome-ignore lint/suspicious/noExplicitAny: the API server has checked the objects' shapes.
export type Manifest = Record<string, any>;

export interface LocalPod {
  readonly name: string;
  readonly container: Manifest;
  readonly volumes: Manifest[];
  /** From the container's ports to this machine's. */
  readonly ports: ReadonlyMap<number, number>;
  readonly dnsName: string;
}

export async function podsOf({ metadata, spec }: Manifest, count: number = spec.replicas): Promise<LocalPod[]> {
  const { containers, volumes } = spec.template.spec;
  const pods: LocalPod[] = [];
  for (let n = 0; n < count; n++) {
    const ports = new Map<number, number>();
    for (const { containerPort } of containers[0].ports) ports.set(containerPort, await freePort());
    const name = `${metadata.name}-${n}`;
    pods.push({ name, container: containers[0], volumes, ports, dnsName: `${name}.${spec.serviceName}` });
  }
  return pods;
}

function dataOf(objects: readonly Manifest[], kind: string, name: string): Record<string, string> {
  const { data } = objects.find((object) => object.kind === kind && object.metadata.name === name) as Manifest;
  if (kind === "ConfigMap") return data;
  return Object.fromEntries(Object.keys(data).map((key) => [key, Buffer.from(data[key], "base64").toString()]));
}

/** As Kubernetes does it: `envFrom` comes first, and `$(NAME)` means an earlier variable. */
function variablesOf({ name: podName, container }: LocalPod, objects: readonly Manifest[]): Record<string, string> {
  const variables: Record<string, string> = {};
  const fields: Record<string, string> = { "metadata.name": podName, "status.podIP": "127.0.0.1" };
  for (const { configMapRef, secretRef } of container.envFrom ?? []) {
    Object.assign(variables, dataOf(objects, secretRef ? "Secret" : "ConfigMap", (secretRef ?? configMapRef).name));
  }
  for (const { name, value, valueFrom } of container.env) {
    const secret = valueFrom?.secretKeyRef;
    if (secret) variables[name] = dataOf(objects, "Secret", secret.name)[secret.key];
    else if (valueFrom) variables[name] = fields[valueFrom.fieldRef.fieldPath];
    else variables[name] = value.replace(/\$\((\w+)\)/g, (whole: string, key: string) => variables[key] ?? whole);
  }
  return variables;
}

export function runPod(pod: LocalPod, all: readonly LocalPod[], objects: readonly Manifest[]): Daemon {
  const mounts: Manifest[] = pod.container.volumeMounts.map((mount: Manifest) => ({
    ...mount,
    folder: scratchFolder(),
  }));
  const localAddress = (address: string, host: string, port: string): string => {
    const owner = ["0.0.0.0", "127.0.0.1"].includes(host) ? pod : all.find(({ dnsName }) => dnsName === host);
    const local = owner?.ports.get(Number(port));
    if (local === undefined) throw new Error(`No pod has the address ${address}.`);
    return `127.0.0.1:${local}`;
  };
  const localize = (text: string): string =>
    mounts
      .reduce((done, { mountPath, folder }) => done.replace(new RegExp(`(?<=^| )${mountPath}`), folder), text)
      .replace(/([\w.-]+):(\d{4})\b(?!\w*@)/g, localAddress);
  for (const { name, folder } of mounts) {
    const configMap = pod.volumes.find((volume) => volume.name === name)?.configMap;
    const files = configMap ? dataOf(objects, "ConfigMap", configMap.name) : {};
    for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), localize(text));
  }
  const variables = Object.entries(variablesOf(pod, objects)).map(([name, value]) => [name, localize(value)]);
  const [command, ...args] = pod.container.image.startsWith("nats:") ? [currentNats()] : [process.execPath, TRAWL];
  return new Daemon(command, [...args, ...pod.container.args.map(localize)], Object.fromEntries(variables));
}

export async function passesProbes({ container, ports }: LocalPod): Promise<boolean> {
  for (const { httpGet } of [container.startupProbe, container.readinessProbe, container.livenessProbe]) {
    const port = ports.get(container.ports.find(({ name }: Manifest) => name === httpGet.port).containerPort) as number;
    if (!(await acceptsConnections(port)) || !(await fetch(`http://127.0.0.1:${port}${httpGet.path}`)).ok) return false;
  }
  return true;
}
