// The page's whole state is in its address: `#job/ID`, or `#?` and a search. A bare `#` would scroll to the top.

export function jobAddress(id: string): string {
  return `#job/${id}`;
}

export function shownJob(): string | undefined {
  return /^#job\/(\w+)$/.exec(location.hash)?.[1];
}

export function shownSearch(): URLSearchParams {
  return new URLSearchParams(location.hash.startsWith("#?") ? location.hash.slice(2) : "");
}

/** The present search with these changes. An empty value is left out. */
export function searchAddress(changes: Record<string, string> = {}): string {
  const members = Object.entries({ ...Object.fromEntries(shownSearch()), ...changes });
  return `#?${new URLSearchParams(members.filter(([, value]) => value !== ""))}`;
}

/** One spelling for each screen. */
export function shownAddress(): string {
  const id = shownJob();
  return id === undefined ? searchAddress() : jobAddress(id);
}
