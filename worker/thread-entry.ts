import { serveTasks } from "../shared/runtime/thread-server.ts";
import { runTask } from "./run-task.ts";

serveTasks(runTask);
