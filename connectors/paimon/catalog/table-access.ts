import type { Options } from "../../../shared/runtime/options.ts";
import type { Access } from "../../../shared/storage/open-storage.ts";
import type { Vending } from "../model/spec.ts";

/** What reaches a table's files: its storage options, and new credentials from its catalog when those expire. */
export function tableAccess(
  access: Access,
  { storageOptions = access.options, vending }: { readonly storageOptions?: Options; readonly vending?: Vending },
): Access {
  if (vending === undefined) return { ...access, options: storageOptions };
  const { allow } = access;
  const issue = async (signal: AbortSignal) =>
    (await import("./rest-catalog.ts")).renewCredentials(vending, { allow, signal });
  const keyIssuer = { id: JSON.stringify([vending, allow]), expiresAtMs: vending.expiresAtMs, issue };
  return { ...access, options: storageOptions, keyIssuer };
}
