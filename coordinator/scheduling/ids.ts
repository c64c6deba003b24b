import { createHash, createHmac, randomBytes } from "node:crypto";

const ID_DIGITS = 20;
const ID = new RegExp(`^[\\da-f]{${ID_DIGITS}}$`);

export function randomId(): string {
  return randomBytes(ID_DIGITS / 2).toString("hex");
}

/** Every coordinator derives the same one, which is how a repeated request finds its job. Each user has their own ids. */
export function jobIdOf(requestId: string, user?: string): string {
  const hash = user === undefined ? createHash("sha256") : createHmac("sha256", user);
  return hash.update(requestId).digest("hex").slice(0, ID_DIGITS);
}

export function isJobId(text: string): boolean {
  return ID.test(text);
}
