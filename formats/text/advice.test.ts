import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { csv } from "../csv/index.ts";
import { jsonl } from "../jsonl/index.ts";
import { readText } from "./testing/read-text.ts";

/** Each `-o` of a message with the word after it, punctuation included, as a shell passes it on. */
function pasted(message: string): Record<string, string>[] {
  return [...message.matchAll(/-o ((?:'[^']*'|\\.|[^\s'])+)/g)].map(([, word]) => {
    expect(word).not.toMatch(/\p{Cc}/u); // The terminal would show something else.
    const argument = execFileSync("sh", ["-c", `printf %s ${word}`], { encoding: "utf8" });
    const [, name, value] = /^([\w.-]+)=(.*)$/s.exec(argument);
    return { [name]: value };
  });
}

const LATE = { "sample-size": "1" };

// Each case lists what every piece of its advice gives, in order: the last column's values, or a pattern of the error
// where the advice is for another kind of file.
test.each<[string, string | Buffer, object, unknown[]]>([
  ["totals among tabs", "a\tb\tc\nx\ty\t1\nTotal\t\t1\n", {}, [[1n], [1n, 1n]]],
  ["totals in quotes", 'a;b;c\nx;y;1\n"Grand total";;1\n', {}, [[1n], [1n, 1n]]],
  ["padding", "a,b\nx,1\n,\n,\n", {}, [[1n], [1n, null, null]]],
  ["no header", "1,2\n3,4\n", {}, [[2n, 4n], [4n]]],
  ["two delimiters", "a,b;c\nx,y;z\n", {}, [["y;z"], ["z"]]],
  ["a title", "Crew\r\nname,town\r\nAda,Hull\r\n", {}, [["Hull"], /2 fields/, /2 fields/, ["name,town", "Ada,Hull"]]],
  [
    "units",
    "a,b\nx,(kg)\ny,1\nz,2\nw,3\n",
    {},
    [
      [1n, 2n, 3n],
      [1n, 2n, 3n],
      ["(kg)", "1", "2", "3"],
    ],
  ],
  ["a decimal mark", "a;it's $HOME\nx;1.234\n", {}, [[1.234], [1234n], ["1.234"]]],
  ["a name on two lines", 'a,"day\nof\tsale"\nx,01/02/1970\n', {}, [[31n], [1n], ["01/02/1970"]]],
  ["a short year", "a,b\nx,01/02/70\n", {}, [[31n], [1n], ["01/02/70"], ["01/02/70"]]],
  [
    "a long id",
    "a\n0.5\n9007199254740993\n",
    {},
    [
      [0.5, 2 ** 53],
      ["0.5", "9007199254740993"],
    ],
  ],
  [
    "a late misfit",
    "a,b\nx,1\ny,'?'\nz,NA\n",
    LATE,
    [
      ["1", "'?'", "NA"],
      ["1", "'?'", "NA"],
      [1n, null, null],
    ],
  ],
  [
    "a misfit beside a stated word",
    "a,b\nx,1\ny,-\nz,$?\n",
    { ...LATE, "csv.null": "-" },
    [
      ["1", null, "$?"],
      ["1", null, "$?"],
      [1n, null, null],
    ],
  ],
  [
    "a misfit beside a stated type",
    "a,b\n1,1\nx,z\n",
    { ...LATE, schema: "a STRING" },
    [
      ["1", "z"],
      ["1", "z"],
      [1n, null],
    ],
  ],
  ["a backslash", 'a,b\n1,"x\\"y"\n', {}, [['x"y'], ['"x\\"y"']]],
  ["an open quote", 'a,b\n1,"x\n', {}, [['"x']]],
  ["a code fence", "```\na,b\n1,2\n3,4\n```\n", {}, [[2n, 4n]]],
  ["a short row", "a,b\n1,2\n3\n", {}, [[2n, null]]],
  ["a quote among Ctrl-A", 'a\x01b\n1\x01"x"\n', {}, [['"x"'], ["x"]]],
  ["another encoding", Buffer.from("a,b\n1,\xe9\n", "latin1"), {}, [["é"], []]],
  [
    "JSON with a late key",
    '{"a":1}\n{"it\'s\\t`":2}\n',
    LATE,
    [
      [null, "2"],
      [1n, null],
      [null, 2n],
    ],
  ],
  [
    "JSON with a late misfit",
    '{"a b":1}\n{"a b":"x"}\n',
    LATE,
    [
      ["1", "x"],
      ["1", "x"],
    ],
  ],
])("the advice on %s works in a shell", async (name, text, given, outcomes) => {
  const read = (options: object) =>
    readText(name.startsWith("JSON") ? jsonl : csv, text, { options: { ...given, ...options } }).then(
      ({ values }) => values.map((row) => row.at(-1)),
      ({ message }) => message,
    );
  const results = await Promise.all(pasted(await read({})).map(read));
  expect(results).toEqual(outcomes.map((one) => (one instanceof RegExp ? expect.stringMatching(one) : one)));
});

test.each<[string, unknown[]]>([
  ["a,b\nx,1\ny,2\nz,NA\nw,3\nv,#DIV/0!\n", [1n, 2n, null, 3n, null]],
  ["a,price in $\nx,$5\n", [5]],
])("the advice in the warning on %j works in a shell", async (text, expected) => {
  const [options] = pasted((await readText(csv, text)).warnings[0]);
  expect((await readText(csv, text, { options })).values.map(([, value]) => value)).toEqual(expected);
});
