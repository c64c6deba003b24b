import { join } from "node:path";
import { startFaultyProxy } from "../../shared/storage/testing/faulty-proxy.ts";
import { type Minio, startMinio } from "../../testing/minio.ts";
import { workerPeaks } from "../servers.ts";
import { type Case, type Command, dataset, pythonCommand, scanCommand } from "../suite.ts";

const FIRST_BYTE_MS = 30;
/** Four times the objects, with a tenth to spare for noise. */
const LINEAR_RATIO = 4.4;

function objectsIn(folder: string): string {
  const all = dataset("small-objects", (path) => pythonCommand("objects.py", ["write", path]));
  return join(all, folder);
}

async function minioWith(folder: string): Promise<Minio> {
  const minio = await startMinio();
  await minio.upload(objectsIn(folder), "s3://bench/objects");
  return minio;
}

export const cases: Case[] = [
  {
    name: "objects/ten-thousand",
    async prepare() {
      const minio = await minioWith("");
      const quarter = scanCommand("s3://bench/objects/quarter/", ...minio.flags);
      return {
        trawl: scanCommand("s3://bench/objects/", ...minio.flags),
        peers: [{ name: "trawl on 2,500", command: quarter, target: LINEAR_RATIO, otherRows: true }],
        runs: 3,
        figures: () => workerPeaks(scanCommand("s3://bench/objects/", ...minio.flags)),
        close: minio.stop,
      };
    },
  },
  {
    name: "objects/slow-first-byte",
    async prepare() {
      const minio = await minioWith("quarter/slow");
      const proxy = await startFaultyProxy(minio.port);
      proxy.choose = () => ({ delayMs: FIRST_BYTE_MS });
      const scan = (prefix: string): Command => scanCommand(prefix, "-o", `s3.endpoint=${proxy.endpoint}`);
      const trawl = scan("s3://bench/objects/");
      return {
        trawl,
        peers: [
          {
            name: "pyarrow.dataset",
            command: pythonCommand("objects.py", ["read", "bench/objects"], "peers"),
            goal: 0.8,
          },
        ],
        env: { ...minio.env, AWS_ENDPOINT_URL: proxy.endpoint },
        async figures() {
          for (let copy = 0; copy < 10; copy++)
            await minio.upload(objectsIn("quarter/slow"), `s3://bench/more/${copy}`);
          return workerPeaks(trawl, scan("s3://bench/more/"), minio.env);
        },
        runs: 3,
        close: () => proxy.stop().finally(minio.stop),
      };
    },
  },
];
