// Strings reach the page only as text nodes. The Content-Security-Policy refuses any other way.
import type { JobView } from "../views.ts";
import { fill, keyed } from "./fill.ts";
import { clockTime } from "./format.ts";

export type Child = Node | string;
/** A name and its value. One without a value is left out. */
export type Fact = readonly [string, Child | undefined];

export function byId<Kind extends HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function link(href: string, ...children: Child[]): HTMLAnchorElement {
  return Object.assign(element("a", "", ...children), { href });
}

export function code(text: string): HTMLElement {
  return element("code", "", text);
}

/** In the browser's time zone. Pointing at it shows UTC, as the servers' logs have it. */
export function time(ms: number, now: number): HTMLElement {
  const utc = new Date(ms).toISOString();
  return Object.assign(element("time", "", clockTime(ms, now)), { dateTime: utc, title: utc });
}

/** A cell that shows its column's name where the table is too narrow for a head. */
export function labelledCell(label: string, className: string, ...children: Child[]): HTMLElement {
  const cell = element("td", className, ...children);
  cell.dataset.label = label;
  return cell;
}

export function fillText(id: string, text: string): void {
  fill(byId(id), text === "" ? [] : [new Text(text)]);
}

/** Each is a value, and a remark in small type after it. */
export function fillFigures(id: string, figures: Record<string, readonly [string, string?]>): void {
  const figure = ([name, [value, remark = ""]]: [string, readonly [string, string?]]): Node =>
    element("div", "", element("dt", "", name), element("dd", "", value, " ", element("small", "", remark)));
  fill(byId(id), Object.entries(figures).map(figure));
}

/** Says whether there are any. */
export function fillFacts(id: string, facts: readonly Fact[]): boolean {
  const rows = facts.flatMap(([name, value]) =>
    value ? [keyed(name, element("div", "", element("dt", "", name), element("dd", "", value)))] : [],
  );
  fill(byId(id), rows);
  return rows.length > 0;
}

export function badge(kind: string): HTMLElement {
  return element("span", `badge ${kind}`, kind);
}

export function progressBar({ status, units, progress }: JobView): HTMLElement {
  const done = element("span", "");
  done.style.width = `${status === "succeeded" ? 100 : (100 * progress.units) / Math.max(units, 1)}%`;
  return element("span", `bar ${status}`, done);
}

export function showScreen(id?: "sign-in" | "overview" | "job"): void {
  for (const screen of document.querySelectorAll("main")) screen.hidden = screen.id !== id;
}
