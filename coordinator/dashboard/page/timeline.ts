import { byId, fillText } from "./dom.ts";
import { count, counted, duration, size } from "./format.ts";
import { type Bar, type Layout, layOut } from "./layout.ts";
import { type Palette, Scene, type Span } from "./scene.ts";

const COLOURS = [
  "complete",
  "running",
  "stopped",
  "retry",
  "straggler",
  "drained",
  "failed",
  "card",
  "line",
  "text",
  "faint",
];
const MIN_SPAN_MS = 10;
const MIN_DRAG = 4;
const TOOLTIP_GAP = 14;
/** One key moves the view by this share of its width. */
const PAN_STEP = 0.25;

/** The canvas, and what the pointer and the keys do on it. */
export class Timeline {
  private readonly canvas = byId<HTMLCanvasElement>("timeline");
  private readonly tooltip = byId("tooltip");
  private layout: Layout = layOut([]);
  private liveWorkers: ReadonlySet<string> = new Set();
  private scene?: Scene;
  private zoom?: Span;
  private drag?: { readonly from: number; to: number };
  /** The place, in the order of their starts, of the bar that the keys have chosen. */
  private chosen?: number;
  private frame = 0;

  constructor() {
    const { canvas } = this;
    canvas.addEventListener("pointerdown", ({ offsetX, pointerId, button }) => {
      if (button !== 0) return;
      canvas.setPointerCapture(pointerId);
      this.drag = { from: offsetX, to: offsetX };
    });
    canvas.addEventListener("pointermove", (event) => this.point(event));
    canvas.addEventListener("lostpointercapture", () => this.endDrag());
    // A finger leaves as soon as it is lifted, so what it tapped stays shown.
    canvas.addEventListener("pointerup", (event) => this.describeAt(event));
    canvas.addEventListener("pointerleave", ({ pointerType }) => {
      if (pointerType !== "touch") this.tooltip.hidden = true;
    });
    addEventListener("scroll", () => this.tooltip.toggleAttribute("hidden", this.chosen === undefined));
    canvas.addEventListener("keydown", (event) => this.press(event));
    canvas.addEventListener("blur", () => this.choose(undefined));
    byId("zoom-out").addEventListener("click", () => this.zoomTo(undefined));
    canvas.addEventListener("dblclick", () => this.zoomTo(undefined));
    // Its parent, since drawing sets the canvas's own size. This also hears of the screen being shown.
    new ResizeObserver(() => this.redraw()).observe(canvas.parentElement as Element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  show(layout: Layout, liveWorkers: ReadonlySet<string>): void {
    this.layout = layout;
    this.liveWorkers = liveWorkers;
    this.canvas.ariaLabel = `${counted(layout.bars.length, "attempt")} on ${counted(layout.lanes.length, "worker")}`;
    this.redraw();
  }

  zoomTo(span: Span | undefined): void {
    this.zoom = span && { from: span.from, to: Math.max(span.to, span.from + MIN_SPAN_MS) };
    this.redraw();
  }

  private get whole(): Span {
    const { start, end } = this.layout;
    return { from: start, to: start + Math.max(end - start, MIN_SPAN_MS) * 1.01 };
  }

  private press(event: KeyboardEvent): void {
    const actions: Record<string, () => void> = {
      "+": () => this.move(0, 1 / 2),
      "=": () => this.move(0, 1 / 2),
      "-": () => this.move(0, 2),
      "0": () => this.zoomTo(undefined),
      ArrowLeft: () => this.move(-PAN_STEP, 1),
      ArrowRight: () => this.move(PAN_STEP, 1),
      ArrowUp: () => this.step(-1),
      ArrowDown: () => this.step(1),
      Escape: () => this.choose(undefined),
    };
    // With a modifier, these keys zoom the page and go back.
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  }

  /** Shifts the view by a share of its width and scales it, within the job's time. */
  private move(shift: number, scale: number): void {
    const { whole } = this;
    const { from, to } = this.zoom ?? whole;
    const width = (to - from) * scale;
    const start = Math.min((from + to - width) / 2 + shift * width, whole.to - width);
    const left = Math.max(start, whole.from);
    this.zoomTo(width < whole.to - whole.from ? { from: left, to: left + width } : undefined);
  }

  /** Chooses the next or the last bar, beginning with those in view, and brings it into view. */
  private step(by: number): void {
    const { bars } = this.layout;
    const { from, to } = this.zoom ?? this.whole;
    const wanted = this.chosen === undefined ? bars.findIndex(({ attempt }) => attempt.end >= from) : this.chosen + by;
    if (bars[wanted] === undefined) return;
    const { start, end } = bars[wanted].attempt;
    if (end < from || start > to) this.move((start - (from + to) / 2) / (to - from), 1);
    this.choose(wanted);
  }

  private choose(place: number | undefined): void {
    this.chosen = place;
    this.tooltip.hidden = true;
    this.redraw();
  }

  private point(event: PointerEvent): void {
    this.chosen = undefined;
    if (this.drag === undefined) this.describeAt(event);
    else {
      this.tooltip.hidden = true;
      this.drag.to = event.offsetX;
      this.redraw();
    }
  }

  private describeAt({ offsetX, offsetY, clientX, clientY }: PointerEvent): void {
    const bar = this.scene?.barAt(offsetX, offsetY);
    if (bar === undefined) this.tooltip.hidden = true;
    else this.showTooltip(bar, clientX, clientY);
  }

  private showTooltip(bar: Bar, x: number, y: number): void {
    const { tooltip } = this;
    tooltip.hidden = false;
    fillText("tooltip", describe(bar));
    tooltip.style.left = `${Math.min(x, innerWidth - tooltip.offsetWidth - 2 * TOOLTIP_GAP) + TOOLTIP_GAP}px`;
    tooltip.style.top = `${Math.min(y + TOOLTIP_GAP, innerHeight - tooltip.offsetHeight)}px`;
  }

  private endDrag(): void {
    const { drag, scene } = this;
    this.drag = undefined;
    if (drag === undefined || scene === undefined || Math.abs(drag.to - drag.from) < MIN_DRAG) return;
    this.tooltip.hidden = true;
    this.zoomTo({ from: scene.timeAt(Math.min(drag.from, drag.to)), to: scene.timeAt(Math.max(drag.from, drag.to)) });
  }

  private redraw(): void {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.canvas.clientWidth > 0 && this.draw());
  }

  private draw(): void {
    const { canvas, layout, drag } = this;
    const scene = new Scene(layout, this.zoom ?? this.whole, canvas.clientWidth);
    this.scene = scene;
    canvas.style.height = `${scene.height}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = scene.height * devicePixelRatio;
    const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const palette = this.palette();
    scene.paint(pen, palette, this.liveWorkers);
    const chosen = layout.bars[this.chosen ?? -1];
    if (chosen !== undefined) {
      const [left, top, width, height] = scene.boxOf(chosen);
      const { x, y } = canvas.getBoundingClientRect();
      pen.strokeStyle = palette.text;
      pen.lineWidth = 2;
      pen.strokeRect(left, top - 1, width - 1, height);
      this.showTooltip(chosen, x + left, y + top + height / 2);
    }
    if (drag === undefined) return;
    pen.globalAlpha = 0.2;
    pen.fillStyle = palette.running;
    pen.fillRect(drag.from, 0, drag.to - drag.from, scene.height);
  }

  /** The style sheet's colours, resolved for the light or the dark scheme. */
  private palette(): Palette {
    const resolve = (name: string): [string, string] => {
      this.canvas.style.color = `var(--${name})`;
      return [name, getComputedStyle(this.canvas).color];
    };
    return Object.fromEntries(COLOURS.map(resolve)) as Palette;
  }
}

function describe({ attempt, next }: Bar): string {
  const { stream, unit, worker, outcome, straggler, drained, start, end, rows, bytes, error } = attempt;
  const lines = [
    `Unit ${unit}${stream > 0 ? ` of stream ${stream}` : ""}: ${outcome}${straggler ? ", straggler" : ""}${drained ? " by a stopping worker" : ""}`,
    `${duration(end - start)} on ${worker}`,
    outcome !== "running" && outcome !== "lost" && `${count(rows)} rows, ${size(bytes)}`,
    error?.message,
    next && `Next attempt on ${next.attempt.worker}`,
  ];
  return lines.filter(Boolean).join("\n");
}
