// Here and in large-messages.ts, trawl relies on more than grpc-js promises. So package.json pins its release, and the tests
// beside this file fail if any of that stops working.
import type { Socket } from "node:net";
import type { ChannelCredentials } from "@grpc/grpc-js";

/**
 * Only the credentials reach a client's sockets, which are needed for two things. Their count of bytes shows life before a
 * message is whole. And after a server's GOAWAY with calls open, Node ends the socket and waits for the server to close it,
 * which may take minutes and must keep no process alive.
 */
export function showingSockets(
  credentials: ChannelCredentials,
  onSocket: (socket: Socket) => void,
): ChannelCredentials {
  const createConnector = credentials._createSecureConnector.bind(credentials);
  credentials._createSecureConnector = (...settings) => {
    const connector = createConnector(...settings);
    const connect = connector.connect.bind(connector);
    connector.connect = async (plain) => {
      onSocket(plain);
      const connected = await connect(plain);
      connected.socket.once("finish", () => connected.socket.unref());
      return connected;
    };
    return connector;
  };
  return credentials;
}
