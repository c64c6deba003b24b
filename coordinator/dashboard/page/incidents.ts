// The list of attempts whose units had to move.
import { badge, byId, code, element, fillText, labelledCell } from "./dom.ts";
import { fill, keyed } from "./fill.ts";
import { count, duration } from "./format.ts";
import type { Bar, Layout } from "./layout.ts";

const MAX_LISTED = 100;

export function showIncidents({ incidents, start }: Layout, streams: number, onChosen: (bar: Bar) => void): void {
  const listed = incidents.slice(-MAX_LISTED).reverse();
  const share = listed.length < incidents.length ? `: the last ${listed.length} of ${count(incidents.length)}` : "";
  byId("moves").hidden = incidents.length === 0;
  fillText("incidents-title", `Failures, stragglers and drains${share}`);
  const body = byId<HTMLTableSectionElement>("incidents");
  fill(
    body,
    listed.map((bar) => incidentRow(bar, start, streams)),
  );
  for (const [i, bar] of listed.entries()) {
    body.rows[i].onclick = ({ target }) => {
      // A drag that selects an error's text ends in a click too.
      if (target instanceof HTMLButtonElement || getSelection()?.isCollapsed) onChosen(bar);
    };
  }
}

function incidentRow({ attempt, kind, next }: Bar, jobStart: number, streams: number): Node {
  const { stream, epoch, unit, worker, start, end, error } = attempt;
  const at = Math.min(end, next?.attempt.start ?? end);
  const name = streams > 1 || stream > 0 ? `${unit} of stream ${stream}` : `${unit}`;
  const button = Object.assign(element("button", "", name), { type: "button", ariaLabel: `Zoom in on unit ${name}` });
  const cause = kind === "drained" ? "The worker was told to stop, and handed the unit back." : error?.message;
  const cells = [
    labelledCell("At", "number", duration(at - jobStart)),
    labelledCell("Unit", "", button),
    element("td", "", badge(kind)),
    labelledCell("On", "", code(worker)),
    labelledCell("Moved to", "", code(next?.attempt.worker ?? "none")),
    element("td", "wide", cause ?? `Still running after ${duration(at - start)}`),
  ];
  return keyed([stream, epoch, unit, worker, start].join(), element("tr", "", ...cells));
}
