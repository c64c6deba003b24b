import { Metadata, type ServerDuplexStream } from "@grpc/grpc-js";
import { bearerOf } from "../../../shared/server/gate.ts";
import { passwordAsToken } from "../../../shared/server/security.ts";

/**
 * The server has already checked the token or the password, and the caller gets that back as its bearer. A driver fails
 * without one, even if none is needed.
 */
export function handshake(call: ServerDuplexStream<unknown, unknown>): void {
  const token = bearerOf(passwordAsToken(call.metadata.get("authorization")[0]?.toString())) ?? "";
  const headers = new Metadata();
  // A server without a token takes any password, even one that cannot stand in a header.
  headers.set("authorization", `Bearer ${/^[ -~]+$/.test(token) ? token : "none"}`);
  call.sendMetadata(headers);
  call.on("end", () => call.end()).resume();
}
