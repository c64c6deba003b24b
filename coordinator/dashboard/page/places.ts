// Remembers where the user was at each address, so that Back returns there.

const MAX_PLACES = 100;

interface Place {
  readonly scrollY: number;
  readonly focused: Element | null;
  readonly selected?: Range;
}

const places = new Map<string, Place>();

// The browser would scroll before the screen that it remembers is shown.
history.scrollRestoration = "manual";

export function rememberPlace(address: string): void {
  const selection = getSelection();
  const selected = selection?.isCollapsed === false ? selection.getRangeAt(0).cloneRange() : undefined;
  places.delete(address);
  places.set(address, { scrollY, focused: document.activeElement, selected });
  if (places.size > MAX_PLACES) places.delete(places.keys().next().value as string);
}

/** Says whether the user has been there. */
export function returnToPlace(address: string): boolean {
  const place = places.get(address);
  if (place === undefined) return false;
  if (place.focused instanceof HTMLElement) place.focused.focus({ preventScroll: true });
  if (place.selected !== undefined) {
    getSelection()?.removeAllRanges();
    getSelection()?.addRange(place.selected);
  }
  scrollTo(0, place.scrollY);
  return true;
}
