import type { Gate } from "./gate.ts";

/** How a process calls servers. A cluster uses TLS everywhere or nowhere. */
export interface ClientSecurity {
  readonly token?: string;
  /** Without `ca`, the authorities that Node trusts. */
  readonly tls?: { readonly ca?: Buffer };
}

export interface ServerSecurity extends ClientSecurity {
  readonly gate: Gate;
  readonly tls?: { readonly ca?: Buffer; readonly cert: Buffer; readonly key: Buffer };
}

/** For tools that ask for a user and a password. The password is the token, and the user may have any name. */
export function passwordAsToken(header: string | undefined): string | undefined {
  const login = /^basic +(.*)$/i.exec(header ?? "")?.[1];
  return login === undefined
    ? header
    : `Bearer ${Buffer.from(login, "base64")
        .toString()
        .replace(/^[^:]*:/, "")
        .trim()}`;
}
