import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { memorySize } from "../../cli/flag-values.ts";
import { program, ROOT } from "../../scripts/tools.ts";
import { eventually, run, scratchFolder } from "../../testing/processes.ts";
import { trawl } from "../support/trawl.ts";
import { startApiServer } from "./api-server.ts";
import { passesProbes, podsOf, runPod } from "./local-pods.ts";

const MIB = 2 ** 20;
const folder = scratchFolder();
let objects;

const find = (kind, name) => objects.find((object) => object.kind === kind && object.metadata.name === name);
const workloads = () => objects.filter(({ spec }) => spec?.template);

beforeAll(async () => {
  cpSync(join(ROOT, "kubernetes"), folder, { recursive: true, filter: (path) => basename(path) !== "secrets.env" });
  // NATS would read this password as a number, were it not quoted.
  writeFileSync(join(folder, "secrets.env"), "NATS_PASSWORD=12k4567890ab\n");
  await run(join(ROOT, "scripts/make-secrets.sh"), [join(folder, "secrets.env")]);
  const settings = join(folder, "kustomization.yaml");
  writeFileSync(settings, readFileSync(settings, "utf8").replace("s3://lake", join(ROOT, "examples")));
  const { stdout, stderr } = await run(program("kubectl"), ["kustomize", folder]);
  expect(stderr).toBe("");
  objects = parseAllDocuments(stdout.toString()).map((document) => document.toJS());
});

describe("a real API server", () => {
  const DRY_RUN = ["apply", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors"];
  let api;

  beforeAll(async () => {
    api = await startApiServer();
    // A dry run stores nothing, and everything else is admitted only into a namespace that exists.
    const created = await api.kubectl(
      ["apply", "--server-side", "-f", "-"],
      JSON.stringify(find("Namespace", "trawl")),
    );
    expect(created.stderr).toBe("");
  });
  afterAll(() => api?.stop());

  test("admits every object, with no warning", async () => {
    const { status, stdout, stderr } = await api.kubectl([...DRY_RUN, "--kustomize", folder]);
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    expect(stdout.toString().match(/serverside-applied \(server dry run\)/g)).toHaveLength(objects.length);
  });

  test.each([
    ["a misspelt field", "readinessProbe", "readynessProbe", /readynessProbe/],
    ["a pod that may run as root", '"runAsNonRoot":true', '"runAsNonRoot":false', /PodSecurity "restricted/],
  ])("would refuse %s", async (_, right, wrong, message) => {
    const spoilt = JSON.stringify(find("Deployment", "trawl-worker")).replace(right, wrong);
    const { status, stderr } = await api.kubectl([...DRY_RUN, "-f", "-"], spoilt);
    expect([status, stderr]).toEqual([1, expect.stringMatching(message)]);
  });
});

test("each workload has a disruption budget, and services name ports of the pods that they select", () => {
  const labelsOf = ({ spec }) => spec.template.metadata.labels;
  const budgets = objects.filter(({ kind }) => kind === "PodDisruptionBudget");
  expect(new Set(budgets.map(({ spec }) => spec.selector.matchLabels))).toEqual(new Set(workloads().map(labelsOf)));
  for (const { metadata, spec } of objects.filter(({ kind }) => kind === "Service")) {
    const workload = workloads().find((each) => each.metadata.name === metadata.name);
    expect(spec.selector).toEqual(labelsOf(workload));
    const ports = spec.ports.map(({ targetPort, port }) => ({ name: targetPort, containerPort: port }));
    expect(workload.spec.template.spec.containers[0].ports).toEqual(expect.arrayContaining(ports));
  }
});

test.each(["coordinator", "worker"])("a %s's memory is what the manual adds up, and little more", (name) => {
  const [{ env, resources }] = find("Deployment", `trawl-${name}`).spec.template.spec.containers;
  const variables = Object.fromEntries(env.map((variable) => [variable.name, variable.value]));
  const slots = Number(variables.TRAWL_SLOTS ?? 0);
  const sqlProcess = 1.25 * memorySize(variables.TRAWL_SQL_MEMORY) + 384 * MIB;
  const needed = memorySize(variables.TRAWL_MEMORY) + (200 * slots || 150) * MIB + (slots + 1) * sqlProcess;
  expect(resources.requests.memory).toBe(resources.limits.memory);
  expect(memorySize(resources.limits.memory) / needed).toSatisfy((ratio) => ratio >= 1 && ratio < 1.25);
});

test("the containers' commands make a cluster that passes its probes, scans and reports the autoscaler's metric", async () => {
  const nats = await podsOf(find("StatefulSet", "trawl-nats"));
  const [coordinator] = await podsOf(find("Deployment", "trawl-coordinator"), 1);
  const [worker] = await podsOf(find("Deployment", "trawl-worker"), 1);
  const start = async (pod) => {
    const daemon = runPod(pod, nats, objects);
    onTestFinished(() => daemon.stop());
    await daemon.until(`${pod.name} passes its probes`, () => passesProbes(pod));
  };
  await Promise.all(nats.map(start));
  await start(coordinator);

  const TRAWL_TOKEN = /^TRAWL_TOKEN=(.*)$/m.exec(readFileSync(join(folder, "secrets.env"), "utf8"))[1];
  const scan = ["scan", "paimon:examples/orders", "--columns", "order_id", "--where", "amount > 2000"];
  const route = ["--via", "direct", "--coordinator", `127.0.0.1:${coordinator.ports.get(7070)}`];
  const scanning = trawl([...scan, "--format", "csv", ...route], { cwd: ROOT, env: { TRAWL_TOKEN } });

  const { scaleTargetRef, metrics } = find("HorizontalPodAutoscaler", "trawl-worker").spec;
  expect(find(scaleTargetRef.kind, scaleTargetRef.name).spec.replicas).toBeUndefined();
  const { metric, target } = metrics[0].external;
  await eventually("the waiting job raises the metric above its target", async () => {
    const headers = { authorization: `Bearer ${TRAWL_TOKEN}` };
    const text = await (await fetch(`http://127.0.0.1:${coordinator.ports.get(8080)}/metrics`, { headers })).text();
    const thousandths = 1_000 * Number(new RegExp(`^${metric.name} (.*)$`, "m").exec(text)[1]);
    return thousandths > Number(/^(\d+)m$/.exec(target.value)[1]);
  });
  await start(worker);
  expect((await scanning).stdout.toString()).toBe("order_id\n1009\n");
});
