import { expect, test } from "vitest";
import { parseCatalogs } from "./planning/catalogs.ts";
import { parseUsers } from "./users.ts";

/** The SHA-256 of "abc", from FIPS 180, and of nothing. */
const ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const NOTHING = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
const SERVER = { allow: ["/data"], catalogs: parseCatalogs('{"lake": {"source": "/lake"}}') };
const parse = (users, server = SERVER) => parseUsers(JSON.stringify(users), server, "root-secret");

test.each(["abc", "abc\n", `sha256:${ABC}`, `SHA256:${ABC.toUpperCase()}`, `sha256:${ABC}  -\n`])(
  "%j is the token abc",
  (token) => {
    expect(parse({ ada: { token } }).get("ada").tokenHash).toBe(ABC);
  },
);

test("a user gets nothing that the entry leaves out, even on a server that allows everything", () => {
  for (const server of [SERVER, {}])
    expect(parse({ ada: { token: "a" } }, server).get("ada")).toMatchObject({
      isAdmin: false,
      reach: { allow: [], catalogs: undefined, isReadOnly: true },
    });
});

test("an administrator gets the server's reach, but for what the entry says", () => {
  const users = parse({ a: { token: "a", admin: true }, b: { token: "b", admin: true, allow: ["/b"], write: false } });
  expect(users.get("a").reach).toEqual({ ...SERVER, isReadOnly: false });
  expect(users.get("b").reach).toEqual({ ...SERVER, allow: ["/b"], isReadOnly: true });
});

test.each([
  [{ a: { token: "a-secret" }, b: { token: "a-secret" } }, 'User "b" has the same token as user "a"'],
  [{ a: { token: "abc" }, b: { token: `sha256:${ABC}` } }, 'User "b" has the same token as user "a"'],
  [{ a: { token: "root-secret" } }, "same token as TRAWL_TOKEN"],
  [{ a: { token: "" } }, "is empty"],
  [{ a: { token: `sha256:${NOTHING}` } }, "is empty"],
  [{ a: { token: "sha256:secret" } }, "64 hexadecimal digits"],
  [{ a: { token: "secret\nsecret" } }, "line break"],
  [{ a: { token: "secret", catalogs: ["lak"] } }, 'Did you mean "lake"'],
  [{ a: { token: "secret", writes: true } }, '"writes"'],
  [{ a: { token: "secret", write: "false" } }, "a.write"],
  [{ a: { token: "secret", maxSlots: 0 } }, "a.maxSlots"],
  [{ "a\nb": { token: "secret" } }, "no control character"],
  [{ "": { token: "secret" } }, "1 to 100 bytes"],
])("%j is refused, and no token is quoted", (users, cause) => {
  expect(() => parse(users)).toThrow(cause);
  expect(() => parse(users)).not.toThrow("secret");
});

test("users need the cluster's own token", () => {
  expect(() => parseUsers("{}", SERVER, undefined)).toThrow("--users needs TRAWL_TOKEN");
});
