// Keyboard shortcuts.

"use strict";

/** @type {Record<string, [number, number]>} */
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** The arrow keys move among the elements of the selector that the focused one matches. */
const ARROW_GROUPS = [".card", "a.row, a.row-text", "a.mission", ".tabs a", ".tree-row", ".list-item"];

/** @type {[keys: string, action: string][]} */
const SHORTCUT_DESCRIPTIONS = [
  ["/", "Find a mission, or a file of the diff"],
  ["Arrows", "Move between cards, rows, tabs, files and lines"],
  ["1 to 6", "Select a tab"],
  ["Esc", "Close the form or the package"],
  ["i", "Go to the inbox"],
  ["j, k", "Next and previous file"],
  ["n, p", "Next and previous change"],
  ["Enter", "Comment on the focused line"],
  ["Ctrl-Enter", "Send the comment or the answer"],
  ["v", "Mark the file as viewed"],
  ["s", "Switch between the unified and split layouts"],
  ["r", "Approve or reject"],
  ["+, -, 0", "Zoom the graph, or fit it"],
  ["t", "Switch between light and dark"],
];

function renderShortcutHelp() {
  const rows = SHORTCUT_DESCRIPTIONS.map(([keys, action]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, action)]);
  return h("div.shortcuts", { id: "shortcuts", popover: "auto" }, h("h2", {}, "Keyboard shortcuts"), h("dl", {}, rows));
}

function getActiveScope() {
  return document.getElementById("package") ?? document.body;
}

/**
 * Moves the focus to the nearest element of its group in the direction of an arrow key.
 * @param {number} directionX
 * @param {number} directionY
 * @returns {boolean} Whether the focus moved.
 */
function moveFocus(directionX, directionY) {
  const focused = document.activeElement;
  const selector = ARROW_GROUPS.find((selector) => focused?.matches(selector));
  const scope = getActiveScope();
  if (focused?.matches(".add-comment, .file-name") && directionY) return moveToLine(".diff-row", directionY);
  if (!focused || !selector) {
    const isAtStart = directionY > 0 && focused?.matches("body, #main");
    const first = isAtStart ? scope.querySelector(".card, a.row, a.row-text") : null;
    focusElement(first);
    return first !== null;
  }
  const origin = focused.getBoundingClientRect();
  let nearest = focused;
  let minDistance = Infinity;
  for (const candidate of scope.querySelectorAll(selector)) {
    const rect = candidate.getBoundingClientRect();
    const dx = rect.x - origin.x;
    const dy = rect.y - origin.y;
    const forward = dx * directionX + dy * directionY;
    const lateral = Math.abs(dx * directionY + dy * directionX);
    const distance = directionX ? 4 * forward + lateral : forward + 4 * lateral;
    if (forward > 1 && distance < minDistance) {
      nearest = candidate;
      minDistance = distance;
    }
  }
  const tabContent =
    directionY > 0 && selector === ".tabs a" && scope.querySelector(".pane, .files, .card, .list-item");
  focusElement(tabContent || nearest);
  return Boolean(tabContent) || nearest !== focused;
}

/**
 * Moves to the next or previous row of the diff that matches `selector`, from the focus or else from the pane's top.
 * @param {string} selector
 * @param {number} direction
 */
function moveToLine(selector, direction) {
  const pane = document.querySelector(".files");
  if (!pane) return false;
  const paneRect = pane.getBoundingClientRect();
  const focusedRow = document.activeElement?.closest(".diff-row, .file-header, .threads");
  const focusedTop = focusedRow?.getBoundingClientRect().top ?? -Infinity;
  const originTop = focusedTop >= paneRect.top && focusedTop < paneRect.bottom ? focusedTop : paneRect.top;
  const rows = [...pane.querySelectorAll(selector)];
  if (direction < 0) rows.reverse();
  const row = rows.find((row) => (row.getBoundingClientRect().top - originTop) * direction > 1);
  if (!(row instanceof HTMLElement)) return false;
  // A row that takes no comment has no button.
  const target = row.querySelector("button.add-comment") ?? Object.assign(row, { tabIndex: -1 });
  /** @type {HTMLElement} */ (target).focus({ preventScroll: true });
  row.scrollIntoView({ block: selector === ".diff-row" ? "nearest" : "center" });
  return true;
}

/**
 * @param {Review} review
 * @returns {Record<string, () => unknown>}
 */
function getReviewShortcuts(review) {
  const focusedIndex = document.activeElement?.closest(".diff-row")?.closest(".file")?.getAttribute("data-index");
  const index = Number(focusedIndex ?? review.state.currentIndex);
  const file = review.diff.files[index];
  const toggleViewed = () => {
    if (file) toggleFileViewed(review, file, index);
    focusElement(findByFocusKey(`file ${index}`));
  };
  return {
    j: () => showFile(review, index + 1),
    k: () => showFile(review, index - 1),
    n: () => moveToLine("[data-starts-hunk]", 1),
    p: () => moveToLine("[data-starts-hunk]", -1),
    v: toggleViewed,
    s: toggleLayout,
    r: () => review.canGiveVerdict && toggleVerdictForm(review),
  };
}

/** @type {Record<string, () => unknown>} */
const PAGE_SHORTCUTS = {
  "/": () => /** @type {HTMLInputElement | null} */ (getActiveScope().querySelector("[type=search]"))?.select(),
  "?": () => document.getElementById("shortcuts")?.togglePopover(),
  "+": () => zoomGraph(ZOOM.step),
  "=": () => zoomGraph(ZOOM.step),
  "-": () => zoomGraph(1 / ZOOM.step),
  0: fitGraph,
  i: () => (location.hash = formatRoute()),
  t: () => toggleTheme(),
};

/**
 * Enter opens the first match of a search field, and the down arrow focuses it.
 * @param {KeyboardEvent} event
 * @param {Element} field
 */
function handleSearchKey(event, field) {
  const firstMatch = field.parentElement?.querySelector("a.mission, .tree-row:not([aria-expanded])");
  if (!(firstMatch instanceof HTMLElement) || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "ArrowDown") return firstMatch.focus();
  document.getElementById("main")?.focus();
  firstMatch.click();
}

/** @param {KeyboardEvent} event */
function handleShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { key } = event;
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.matches("textarea, [type=search]")) {
    if (key === "Escape") getActiveScope().focus();
    if (target.matches("[type=search]")) handleSearchKey(event, target);
    return;
  }
  const direction = ARROW_DIRECTIONS[key];
  const runShortcut = (currentReview && getReviewShortcuts(currentReview)[key]) ?? PAGE_SHORTCUTS[key];
  if (direction) {
    if (moveFocus(...direction)) event.preventDefault();
  } else if (runShortcut) {
    event.preventDefault();
    runShortcut();
  } else if (key === "Escape") {
    if (parseRoute().code && !document.querySelector(":popover-open")) closePanel();
  } else if (/^[1-6]$/.test(key)) {
    const tab = getActiveScope().querySelector(".tabs")?.querySelectorAll("a")[Number(key) - 1];
    tab?.focus();
    tab?.click();
  }
}
