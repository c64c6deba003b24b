import { count, tick } from "./format.ts";
import { type Bar, firstFrom, type Kind, type Lane, type Layout } from "./layout.ts";

const LABEL = { width: 150, mostOfCanvas: 0.3 };
const AXIS_HEIGHT = 22;
const LANE = { padding: 6, leastHeight: 44 };
/** Rows shrink so that all of them fit `together`, as far as they can. */
const ROW_HEIGHT = { least: 2, most: 20, together: 520 };
const FONT = { usual: "11px system-ui, sans-serif", name: "600 12px system-ui, sans-serif" };
const TICK_WIDTH = 80;
const TICK_STEPS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5];
/** One failure among 100,000 units must still show. */
const MIN_INCIDENT_WIDTH = 6;
const MAX_ARROWS = 200;

export interface Span {
  readonly from: number;
  readonly to: number;
}

export type Palette = Record<Kind | "card" | "line" | "text" | "faint", string>;

/** What is painted for one bar or, if it is dense, for a run of thin ones that begins with it. */
interface Mark {
  readonly bar: Bar;
  readonly left: number;
  right: number;
  readonly isDense: boolean;
}

function isPlain({ kind }: Bar): boolean {
  return kind === "complete" || kind === "running" || kind === "stopped";
}

/** A layout at one size and zoom: where everything is, and how to paint it. */
export class Scene {
  readonly height: number;
  private readonly labelWidth: number;
  private readonly rowHeight: number;
  private readonly tops = new Map<Lane, number>();

  constructor(
    private readonly layout: Layout,
    private readonly span: Span,
    private readonly width: number,
  ) {
    this.labelWidth = Math.min(LABEL.width, Math.floor(width * LABEL.mostOfCanvas));
    const rowCount = layout.lanes.reduce((sum, { rows }) => sum + rows.length, 0);
    const { least, most, together } = ROW_HEIGHT;
    this.rowHeight = Math.max(least, Math.min(most, Math.floor(together / rowCount)));
    let top = AXIS_HEIGHT;
    for (const lane of layout.lanes) {
      this.tops.set(lane, top);
      top += Math.max(LANE.leastHeight, lane.rows.length * this.rowHeight + 2 * LANE.padding);
    }
    this.height = top;
  }

  xOf(time: number): number {
    const { from, to } = this.span;
    return this.labelWidth + ((time - from) / (to - from)) * (this.width - this.labelWidth);
  }

  timeAt(x: number): number {
    const { from, to } = this.span;
    return from + (Math.max(0, x - this.labelWidth) / (this.width - this.labelWidth)) * (to - from);
  }

  /** Where bars are thinner than the pointer, the one that stands out. */
  barAt(x: number, y: number): Bar | undefined {
    const lane = this.layout.lanes.findLast((each) => this.yOf(each, 0) <= y);
    const row = lane?.rows[Math.floor((y - this.yOf(lane, 0)) / this.rowHeight)];
    if (row === undefined || x < this.labelWidth) return undefined;
    const within = (slack: number): Bar[] => this.between(row, this.timeAt(x - slack), this.timeAt(x + slack));
    const near = within(MIN_INCIDENT_WIDTH / 2 + 1);
    return near.find((bar) => !isPlain(bar)) ?? within(0)[0] ?? near[0];
  }

  /** Its left, top, width and height. */
  boxOf({ attempt, lane, row }: Bar): [number, number, number, number] {
    const left = Math.max(this.xOf(attempt.start), this.labelWidth);
    const width = Math.max(Math.min(this.xOf(attempt.end), this.width) - left, MIN_INCIDENT_WIDTH);
    return [left, this.yOf(lane, row), width, this.rowHeight];
  }

  paint(pen: CanvasRenderingContext2D, palette: Palette, liveWorkers: ReadonlySet<string>): void {
    pen.font = FONT.usual;
    pen.textBaseline = "middle";
    this.paintAxis(pen, palette);
    for (const lane of this.layout.lanes) this.paintLabel(pen, palette, lane, liveWorkers.has(lane.worker));
    pen.save();
    pen.beginPath();
    pen.rect(this.labelWidth, 0, this.width, this.height);
    pen.clip();
    const rows = this.layout.lanes.flatMap((lane) => lane.rows);
    const marks = rows.flatMap((row) => this.marksOf(this.between(row, this.span.from, this.span.to)));
    for (const plain of [true, false]) {
      for (const mark of marks) if (isPlain(mark.bar) === plain) this.paintMark(pen, palette, mark);
    }
    const inSight = ({ attempt, next }: Bar): boolean =>
      next !== undefined && next.attempt.start >= this.span.from && attempt.start <= this.span.to;
    for (const bar of this.layout.incidents.filter(inSight).slice(-MAX_ARROWS)) this.paintMove(pen, palette, bar);
    pen.restore();
  }

  private yOf(lane: Lane, row: number): number {
    return (this.tops.get(lane) as number) + LANE.padding + row * this.rowHeight;
  }

  private between(row: readonly Bar[], from: number, to: number): Bar[] {
    return row.slice(firstFrom(row, from), firstFrom(row, to) + 1).filter(({ attempt }) => attempt.start <= to);
  }

  private paintAxis(pen: CanvasRenderingContext2D, palette: Palette): void {
    const { start } = this.layout;
    const least = this.timeAt(this.labelWidth + TICK_WIDTH) - this.span.from;
    const step = TICK_STEPS_MS.find((ms) => ms >= least) ?? Math.ceil(least / 36e5) * 36e5;
    for (
      let ms = Math.max(0, Math.ceil((this.span.from - start) / step)) * step;
      start + ms < this.span.to;
      ms += step
    ) {
      const x = Math.round(this.xOf(start + ms));
      pen.fillStyle = palette.line;
      pen.fillRect(x, 4, 1, this.height);
      pen.fillStyle = palette.faint;
      const label = tick(ms, step);
      if (x + 5 + pen.measureText(label).width <= this.width) pen.fillText(label, x + 5, 10);
    }
  }

  private paintLabel(pen: CanvasRenderingContext2D, palette: Palette, lane: Lane, isLive: boolean): void {
    const top = this.tops.get(lane) as number;
    pen.fillStyle = palette.line;
    pen.fillRect(0, top, this.width, 1);
    // Names differ at their ends.
    let name = lane.worker;
    pen.font = FONT.name;
    while (name.length > 2 && pen.measureText(name).width > this.labelWidth - 10) name = `…${name.slice(2)}`;
    pen.fillStyle = palette.text;
    pen.fillText(name, 0, top + 15);
    const facts = [
      `${count(lane.completed)} done`,
      lane.failed > 0 && `${count(lane.failed)} failed`,
      !isLive && "gone",
    ];
    pen.font = FONT.usual;
    pen.fillStyle = lane.failed > 0 ? palette.failed : palette.faint;
    pen.fillText(facts.filter(Boolean).join(" · "), 0, top + 31, this.labelWidth - 10);
  }

  /** Plain bars of a pixel or less join their neighbours, so the painting follows the width and not the units. */
  private marksOf(row: readonly Bar[]): Mark[] {
    const marks: Mark[] = [];
    for (const bar of row) {
      const left = Math.round(Math.max(this.xOf(bar.attempt.start), this.labelWidth));
      const right = Math.max(Math.round(Math.min(this.xOf(bar.attempt.end), this.width)), left + 1);
      const isDense = right === left + 1 && isPlain(bar);
      const last = marks.at(-1);
      if (isDense && last?.isDense && last.bar.kind === bar.kind && left <= last.right) last.right = right;
      else marks.push({ bar, left, right, isDense });
    }
    return marks;
  }

  private paintMark(pen: CanvasRenderingContext2D, palette: Palette, { bar, left, right, isDense }: Mark): void {
    const { attempt, kind, lane, row } = bar;
    const isRoomy = !isDense && right - left > 8;
    const gap = isRoomy ? 2 : Number(!isDense && right - left > 3);
    const width = Math.max(right - left - gap, isPlain(bar) ? 1 : MIN_INCIDENT_WIDTH);
    const height = this.rowHeight - (this.rowHeight > 6 ? 2 : 0);
    const y = this.yOf(lane, row);
    pen.fillStyle = palette[kind];
    pen.beginPath();
    pen.roundRect(left, y, width, height, isRoomy ? 3 : 0);
    pen.fill();
    const label = `${attempt.unit}`;
    if (!isRoomy || height < 12 || width < 8 * label.length + 6) return;
    pen.fillStyle = kind === "complete" || kind === "stopped" ? palette.text : palette.card;
    pen.fillText(label, left + 5, y + height / 2 + 1);
  }

  /** A line from an incident to the attempt that took its unit over. */
  private paintMove(pen: CanvasRenderingContext2D, palette: Palette, bar: Bar): void {
    const next = bar.next as Bar;
    const toX = this.xOf(next.attempt.start);
    const fromX = Math.max(Math.min(this.xOf(bar.attempt.end), toX), this.xOf(bar.attempt.start) + MIN_INCIDENT_WIDTH);
    const [fromY, toY] = [bar, next].map(({ lane, row }) => this.yOf(lane, row) + this.rowHeight / 2 - 1);
    pen.strokeStyle = pen.fillStyle = palette.text;
    pen.lineWidth = 1.25;
    pen.beginPath();
    pen.moveTo(fromX, fromY);
    pen.bezierCurveTo(fromX + 24, fromY, toX - 32, toY, toX - 5, toY);
    pen.stroke();
    pen.fill(new Path2D(`M${toX + 1} ${toY} l-7 -4 v8 z`));
  }
}
