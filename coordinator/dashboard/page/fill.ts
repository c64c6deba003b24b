// Brings the page up to date in place, so that a refresh loses no click, selection or focus.

/** Marks an element as standing for one thing, such as a job, which keeps its element wherever it moves among its siblings. */
export function keyed<Made extends HTMLElement>(key: string, made: Made): Made {
  made.dataset.key = key;
  return made;
}

/** Whether the focus or the selection is in it. */
export function isInUse(node: Node): boolean {
  const selection = getSelection();
  const isSelected = selection?.isCollapsed === false && selection.containsNode(node, true);
  return isSelected || node.contains(document.activeElement);
}

export function fill(parent: Node, children: readonly Node[]): void {
  const unclaimed = new Map(named([...parent.childNodes]));
  const wanted = named(children).map(([name, next]) => {
    const old = unclaimed.get(name);
    unclaimed.delete(name);
    return old === undefined ? next : update(old, next);
  });
  for (const old of unclaimed.values()) old.remove();
  // A node that is moved loses the focus and the selection, so the others move around the one that has them.
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place || (node.parentNode === parent && isInUse(node) && isAfter(node, place)))
      place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function isAfter(node: Node, place: Node | null): boolean {
  return place !== null && (place.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING) !== 0;
}

/** A node without a key is known by its place among those without one. */
function named<Kind extends Node>(nodes: readonly Kind[]): [string, Kind][] {
  let place = 0;
  return nodes.map((node) => {
    const key = node instanceof HTMLElement ? node.dataset.key : undefined;
    return [`${node.nodeName} ${key === undefined ? place++ : `key ${key}`}`, node];
  });
}

function update(old: Node, next: Node): Node {
  if (old.isEqualNode(next)) return old;
  if (!(old instanceof HTMLElement && next instanceof HTMLElement)) {
    old.nodeValue = next.nodeValue;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of next.attributes) {
    // The Content-Security-Policy refuses a style that is set as an attribute.
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  fill(old, [...next.childNodes]);
  return old;
}
