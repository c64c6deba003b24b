import { readFile } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { constants, createGzip } from "node:zlib";
import { type Route, reply } from "../../shared/http/server.ts";
import { systemClock as clock, sleep } from "../../shared/runtime/clock.ts";
import { packageFile } from "../../shared/runtime/package-file.ts";
import type { Caller } from "../../shared/server/caller.ts";
import type { Coordinator } from "../coordinator.ts";
import { AttemptFollower } from "../scheduling/attempt-follower.ts";
import { detailOf } from "./job-views.ts";
import { type DashboardParts, overviewOf } from "./overview.ts";
import type { FeedLine } from "./views.ts";

const ROUND_MS = 500;

/** The page holds no data, and has to load before it can ask for the token. */
const FILES = [
  ["/", "index.html", "text/html"],
  ["/main.js", "main.js", "text/javascript"],
  ["/style.css", "style.css", "text/css"],
  ["/icon.svg", "icon.svg", "image/svg+xml"],
];

export function dashboardRoutes(parts: DashboardParts): Route[] {
  const { coordinator } = parts;
  const files = FILES.map(
    ([path, file, type]): Route => ({
      method: "GET",
      path,
      isPublic: true,
      answer: async (response) =>
        reply(response, `${type}; charset=utf-8`, await readFile(packageFile(`dist/dashboard/${file}`))),
    }),
  );
  return [
    ...files,
    {
      method: "GET",
      path: "/dashboard/overview",
      answer: async (response, _, asked) => replyJson(response, await overviewOf(parts, asked)),
    },
    {
      method: "GET",
      path: /^\/dashboard\/jobs\/(\w+)$/,
      answer: (response, id, { caller }) => feed(coordinator, caller, id, response),
    },
    {
      method: "POST",
      path: /^\/dashboard\/jobs\/(\w+)\/cancel$/,
      answer: async (response, id, { caller }) => {
        await coordinator.jobOf(caller, id);
        replyJson(response, detailOf(await coordinator.cancel(id), clock.now()));
      },
    },
  ];
}

function replyJson(response: ServerResponse, value: unknown): void {
  reply(response, "application/json", JSON.stringify(value));
}

/** JSON lines, for as long as the page stays and the job is kept. */
async function feed(
  coordinator: Coordinator<Uint8Array>,
  caller: Caller,
  id: string,
  response: ServerResponse,
): Promise<void> {
  const { jobs, registry } = coordinator;
  const { createdAt } = await coordinator.jobOf(caller, id);
  const follower = new AttemptFollower(jobs, clock, id);
  const line = (value: FeedLine): string => `${JSON.stringify(value)}\n`;
  async function* lines(): AsyncGenerator<string> {
    for (; !response.destroyed; await sleep(clock, ROUND_MS)) {
      const job = await jobs.get(id);
      // A failed load that is run again has the same id. The page starts afresh when the feed ends.
      if (job.createdAt !== createdAt) return;
      for await (const ended of follower.newlyEnded()) yield line({ ended });
      const { open, omitted } = follower;
      yield line({ now: clock.now(), job: detailOf(job, clock.now()), workers: registry.workers, open, omitted });
    }
  }
  // The last header keeps nginx from holding lines back.
  response.writeHead(200, {
    "content-type": "application/jsonl",
    "content-encoding": "gzip",
    "x-accel-buffering": "no",
  });
  await pipeline(lines, createGzip({ level: 1, flush: constants.Z_SYNC_FLUSH }), response);
}
