import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../scripts/tools.ts";
import { manual, readPage } from "./pages.ts";

/** As GitHub makes them. */
function anchorsOf(path) {
  const headings = [...readPage(path).prose.matchAll(/^#+ (.*)/gm)];
  return headings.map(([, text]) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}

function linksOf({ path, prose }) {
  return [...prose.matchAll(/\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]+))?\)/g)].map(([, file, anchor]) => ({
    from: path,
    file: file === "" ? path : join(dirname(path), file),
    anchor,
  }));
}

const LINKS = [...manual(), readPage("examples/README.md"), readPage("CHANGELOG.md")].flatMap(linksOf);

test("every relative link leads to a file, and to a heading in it", () => {
  const leads = ({ file, anchor }) => existsSync(join(ROOT, file)) && (!anchor || anchorsOf(file).includes(anchor));
  expect(LINKS.filter((link) => !leads(link))).toEqual([]);
});

test("every page is linked from another", () => {
  const isLinked = (path) => path === "README.md" || LINKS.some(({ from, file }) => file === path && from !== path);
  expect(
    manual()
      .map(({ path }) => path)
      .filter((path) => !isLinked(path)),
  ).toEqual([]);
});
