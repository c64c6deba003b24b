import type { JobView } from "../views.ts";

const BYTE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

export const count = new Intl.NumberFormat("en").format;
export const roughly = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

export function size(bytes: number): string {
  const power = Math.floor(Math.log10(Math.max(bytes, 1)) / 3);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${BYTE_UNITS[power]}`;
}

export function duration(ms: number): string {
  if (ms < 1_000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60
    ? `${minutes} min ${Math.floor(ms / 1000) % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function route({ source, target }: JobView): string {
  return target === undefined ? source : `${source} → ${target}`;
}

export function elapsed({ createdAt, finishedAt }: JobView, now: number): string {
  return duration((finishedAt ?? now) - createdAt);
}

/** A point on the time axis, with no zeros that its step does not need. */
export function tick(ms: number, stepMs: number): string {
  if (stepMs < 1_000 || ms < 60_000) return `${count(ms / 1000)} s`;
  const parts = { h: Math.floor(ms / 36e5), min: Math.floor(ms / 6e4) % 60, s: (ms / 1000) % 60 };
  return Object.entries(parts)
    .flatMap(([unit, amount]) => (amount > 0 ? [amount, unit] : []))
    .join(" ");
}

/** With the date only if that is not today's. */
export function clockTime(ms: number, now: number): string {
  const [date, today] = [new Date(ms), new Date(now)];
  const day = date.toDateString() === today.toDateString() ? {} : ({ month: "short", day: "numeric" } as const);
  return date.toLocaleString(undefined, {
    ...day,
    hourCycle: "h23",
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
  });
}

export function counted(amount: number, noun: string): string {
  return `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function sum<Item>(items: readonly Item[], of: (item: Item) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}
