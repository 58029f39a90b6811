// @ts-check
// The address's fragment holds the search, the page of hosts and the open details, so that links and Back work.

/** @typedef {{q?: string, skip?: string, host?: string, pipeline?: string}} Place An empty value is left out. */

/** @returns {Place} */
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Place} changes */
export const address = (changes) => `#${new URLSearchParams(Object.entries({ ...place(), ...changes }).filter(([, value]) => value))}`;

/**
 * Adds a step to the history, unless it would change nothing.
 * @param {Place} changes @param {"pushState" | "replaceState"} how
 */
export function go(changes, how = "pushState") {
  if (address(changes) === address({})) return;
  history[how](null, "", address(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * Brings a section to the top of the screen, and the keyboard's focus to it unless that is there already.
 * @param {string} id
 */
export function reveal(id) {
  const section = document.getElementById(id);
  if (!section?.contains(document.activeElement)) section?.focus({ preventScroll: true });
  section?.scrollIntoView();
}
