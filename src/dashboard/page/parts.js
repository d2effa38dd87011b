// Components and formatters that several views share.

"use strict";

/** @type {Record<Lane, string>} In the order that the progress bar shows them. */
const LANE_LABELS = {
  done: "Done",
  approved: "Approved",
  in_review: "In review",
  for_review: "For review",
  in_progress: "In progress",
  claimed: "Claimed",
  blocked: "Blocked",
  planned: "Planned",
  canceled: "Canceled",
};

/** @type {Record<CheckRecord["status"], string>} */
const CHECK_LABELS = {
  passed: "Check passed",
  failed: "Check failed",
  timed_out: "Check timed out",
  setup_failed: "Check setup failed",
};

/** The outline of each icon, in a square of 16. */
const ICON_PATHS = {
  chevron: "M6 4l4 4l-4 4",
  close: "M4 4l8 8M12 4l-8 8",
  comment: "M2.500 3.500h11v7.500h-6l-3 2.500v-2.500h-2z",
  down: "M8 3v10M4 9l4 4l4-4",
  up: "M8 13v-10M4 7l4-4l4 4",
  inbox: "M2 9l2-6h8l2 6v4h-12zM2 9h3.500l1 2h3l1-2h3.500",
  sidebar: "M2 3h12v10h-12zM6 3v10",
  tick: "M3.500 8.500l3 3l6-7",
};

/** @param {Lane} lane */
function isAwaitingVerdict(lane) {
  return lane === "for_review" || lane === "in_review";
}

/**
 * @param {number} quantity
 * @param {string} noun
 */
function formatCount(quantity, noun) {
  return `${quantity.toLocaleString("en")} ${noun}${quantity === 1 ? "" : "s"}`;
}

/** @param {string} timestamp */
function formatAge(timestamp) {
  const minutes = (Date.now() - Date.parse(timestamp)) / 60_000;
  if (minutes < 1) return "now";
  if (minutes < 60) return `${Math.floor(minutes)}m`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** @param {string} timestamp */
function formatLocalTime(timestamp) {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {number} milliseconds */
function formatDuration(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

/** @param {number | null | undefined} costUsd */
function formatCost(costUsd) {
  return typeof costUsd === "number" ? `$${costUsd.toFixed(2)}` : "cost unknown";
}

/** @param {string} commit */
function formatCommit(commit) {
  return commit.slice(0, 10);
}

/** @param {string} actor */
function formatActor(actor) {
  return actor.replace(/(:unknown)+/g, "");
}

/** @param {keyof typeof ICON_PATHS} name */
function renderIcon(name) {
  return h(`svg.icon.${name}-icon`, { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: ICON_PATHS[name] }));
}

/**
 * @param {keyof typeof ICON_PATHS} name
 * @param {string} label
 * @param {Attributes} attributes
 */
function renderIconButton(name, label, attributes) {
  return h(
    "button.icon-button",
    { type: "button", "aria-label": label, title: label, ...attributes },
    renderIcon(name),
  );
}

/**
 * Renders buttons of which one is pressed.
 * @template {string} T
 * @param {string} label
 * @param {[value: T, label: string][]} options
 * @param {string} current
 * @param {(value: T) => void} selectValue
 */
function renderSwitch(label, options, current, selectValue) {
  const buttons = options.map(([value, text]) =>
    h("button", { type: "button", "aria-pressed": String(value === current), onclick: () => selectValue(value) }, text),
  );
  return h("div.switch", { role: "group", "aria-label": label }, buttons);
}

/** @param {string} html Markdown that the server has rendered. */
function renderMarkdown(html) {
  return h("article.prose", { dir: "auto", html });
}

/**
 * Renders what a person or an agent wrote, exactly as it was written.
 * @param {Message} message
 * @param {Child[]} details They follow the author's name.
 */
function renderMessage({ author, text }, ...details) {
  const name = formatActor(author);
  const hue = [...name].reduce((hash, character) => (hash * 31 + (character.codePointAt(0) ?? 0)) % 360, 0);
  const avatar = h("span.avatar", { "aria-hidden": true, style: `--hue: ${hue}` }, [...name][0]);
  return h(
    "div.message",
    {},
    h("div.line", {}, avatar, h("b", { title: author }, name), details),
    h("p.verbatim", { dir: "auto" }, text),
  );
}

/** @param {CheckRecord} check */
function renderCheckFlag({ status }) {
  const severity = { passed: "success", setup_failed: "warn", failed: "danger", timed_out: "danger" }[status];
  return h(`span.flag.${severity}`, {}, CHECK_LABELS[status].toLowerCase());
}

/** @param {string | null | undefined} timestamp */
function renderAge(timestamp) {
  return (
    timestamp &&
    h("time", { datetime: timestamp, title: timestamp.slice(0, 19).replace("T", " ") + " UTC" }, formatAge(timestamp))
  );
}

/** @param {Lane} lane */
function renderLaneChip(lane) {
  return h("span.chip", { "data-lane": lane }, LANE_LABELS[lane]);
}

/**
 * Renders the mission's progress, with one colored segment for each lane that contributes to it.
 * @param {MissionProgress} report
 */
function renderProgressBar(report) {
  const lanes = /** @type {Lane[]} */ (Object.keys(LANE_LABELS)).filter((lane) => report.lanes[lane] > 0);
  const label =
    lanes.map((lane) => `${report.lanes[lane]} ${LANE_LABELS[lane].toLowerCase()}`).join(", ") || "No packages";
  const startedLanes = lanes.filter((lane) => !["planned", "blocked", "canceled"].includes(lane));
  const segments = startedLanes.map((lane) => h("i", { "data-lane": lane, style: `flex-grow: ${report.lanes[lane]}` }));
  const filled = h("span", { style: `width: ${report.progress}%` }, segments);
  return h("span.bar", { role: "img", "aria-label": label, title: label }, filled);
}

/** @param {MissionProgress} report */
function formatProgress(report) {
  return `${Math.floor(report.progress)}%`;
}

/**
 * Renders a button that copies `commandLine` to the clipboard.
 * @param {string} commandLine
 */
function renderCommand(commandLine) {
  /** @param {Event} event */
  const copyCommand = async ({ currentTarget }) => {
    const button = /** @type {HTMLElement} */ (currentTarget);
    try {
      await navigator.clipboard.writeText(commandLine);
      button.classList.add("copied");
      setTimeout(() => button.classList.remove("copied"), 1200);
    } catch {
      // If the browser denies clipboard access, select the text so that the user can copy it.
      getSelection()?.selectAllChildren(button);
    }
  };
  return h("button.command", { type: "button", title: "Copy", onclick: copyCommand }, h("code", {}, commandLine));
}

/** @param {Diagnostic} diagnostic An indented line in `diagnostic.hint` is a command. */
function renderDiagnostic(diagnostic) {
  const lines = diagnostic.hint.split("\n").filter(Boolean);
  const hint = lines.map((line) => (line.startsWith("  ") ? renderCommand(line.trim()) : h("span", {}, line)));
  return h("div.diagnostic", {}, h("strong", {}, diagnostic.message), h("div.hint", {}, hint));
}

/**
 * Renders the reviewer of a package that is in review, and otherwise the holder or the last implementer.
 * @param {PackageView} card
 */
function renderActor(card) {
  const actor = card.lane === "in_review" ? card.reviewer : (card.holder ?? card.implementers?.at(-1));
  return actor && h("span.actor", { title: actor }, formatActor(actor));
}

/** @param {PackageView} card */
function renderFlags(card) {
  return [
    card.ready && !card.rework && h("span.flag.success", {}, "ready"),
    card.rework && h("span.flag.warn", {}, "rework"),
    card.stale && h("span.flag.danger", {}, "stale"),
    card.forked && h("span.flag.warn", {}, "forked"),
    card.check?.current && card.lane !== "done" && renderCheckFlag(card.check),
    card.self_approved && h("span.flag.warn", {}, "self-approved"),
  ];
}

/**
 * @param {string} navigationLabel
 * @param {[name: string, label: Child][]} views
 * @param {string} current
 * @param {(name: string) => string} formatHref
 */
function renderTabs(navigationLabel, views, current, formatHref) {
  const links = views.map(([name, label]) =>
    h("a", { key: name, href: formatHref(name), "aria-current": name === current && "page" }, label),
  );
  return h("nav.tabs", { "aria-label": navigationLabel }, links);
}

/**
 * @param {string} label
 * @param {unknown[]} items
 */
function renderLabelWithCount(label, items) {
  return [label, h("span.count", {}, String(items.length))];
}

/** @param {Child[]} children */
function renderEmptyState(...children) {
  return h("div.empty", {}, children);
}

function renderLoadingState() {
  return h(
    "div.empty.loading",
    {},
    connectionState === "live" || connectionState === "connecting" ? "Loading…" : "Not loaded.",
  );
}

/**
 * Returns the result of `render`, or a diagnostic element if `render` throws an `ApiError`.
 * @param {() => Child} render
 * @returns {Child}
 */
function catchApiError(render) {
  try {
    return render();
  } catch (error) {
    if (error instanceof ApiError) return renderDiagnostic(error.diagnostic);
    throw error;
  }
}
