// The entry of an engine's process. It serves one request at a time, until its parent goes away.
import type { ProcessSettings, Reply, Request } from "../messages.ts";
import { type Database, openDatabase } from "./database.ts";
import { failureOf } from "./failures.ts";
import { Life } from "./life.ts";
import { Pipes } from "./pipes.ts";
import { BoundStatement } from "./statement.ts";
import { parse, print } from "./trees.ts";

const settings: ProcessSettings = JSON.parse(process.argv[2]);
const life = new Life(settings);
const pipes = new Pipes(() => life.end());
let statement: BoundStatement | undefined;

async function answer(database: Database, request: Request): Promise<Partial<Extract<Reply, { type: "done" }>>> {
  if (request.type === "parse") return { text: await parse(database.session, request.sql) };
  if (request.type === "print") return { text: await print(database.session, request.tree) };
  if (request.type === "run") await statement?.run();
  if (!("statement" in request)) return {};
  if (request.type === "prepare" && statement?.servesAgain(request.statement))
    return { signature: statement.signature };
  closeStatement();
  statement = new BoundStatement(await database.connect(), database.tables, pipes, request.statement);
  await statement.bind(request.type === "prepare");
  return { signature: statement.signature };
}

function closeStatement(): void {
  statement?.close();
  statement = undefined;
}

async function serve(): Promise<never> {
  const database = await openDatabase(settings);
  for (;;) {
    const { message: request } = pipes.receive();
    // A run that had enough rows leaves the answers to its last pulls behind.
    if (request.type === "input") continue;
    if (request.type === "close") {
      if (!statement?.isKept) closeStatement();
      continue;
    }
    try {
      pipes.send({ type: "done", ...(await answer(database, request)), isSpent: life.isBloated() });
    } catch (thrown) {
      const failure = failureOf(thrown, settings);
      closeStatement();
      pipes.send({ type: "failed", ...failure, isSpent: failure.error.code === "INTERNAL" || life.isBloated() });
    }
    if (request.type === "describe") closeStatement();
  }
}

serve().catch((thrown) => life.end(String(thrown)));
