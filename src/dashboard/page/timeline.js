// Events: the history of a package, and the timeline of a mission.

"use strict";

const HISTORY_CHUNK_SIZE = 50;
const HISTORY_ENTRY_HEIGHT = 48;

/** @type {Record<string, string>} */
const EVENT_KIND_LABELS = {
  takeover: "Taken over",
  note: "Note",
  subtasks: "Subtasks done",
  comment: "Comment",
  resolve: "Comment resolved",
  question: "Question",
  answer: "Answer",
  own: "Acquired files",
  release: "Released files",
  refresh: "Base updated",
  refresh_request: "New base requested",
  landing_claim: "Landing claimed",
  review: "Review started",
  progress: "Commits published",
  withdrawal: "Merge undone",
  abandon: "Abandoned",
  resume: "Resumed",
  retarget: "Target changed",
};

/** @type {Set<string>} */
const mountedHistoryChunks = new Set();
/** @type {Set<string>} The ids of the check events whose output is shown. */
const expandedChecks = new Set();

/** @param {HistoryEntry} event */
function describeEvent({ rejection, lane, kind, check, attempt }) {
  if (rejection) return "Rejected";
  if (check) return CHECK_LABELS[check.status];
  if (attempt) {
    const outcome = attempt.outcome ? `ended: ${attempt.outcome.replace("_", " ")}` : "started";
    return `${attempt.role} attempt ${attempt.number} ${outcome}`;
  }
  return EVENT_KIND_LABELS[kind] ?? (lane ? LANE_LABELS[lane] : "Event");
}

/** @param {HistoryEntry} event */
function getEventColorLane({ rejection, lane, check }) {
  if (check) return check.status === "passed" ? "done" : "blocked";
  return rejection ? "blocked" : (lane ?? "planned");
}

/**
 * @param {HistoryEntry} event
 * @param {Child} subject A link to the event's package.
 */
function renderEvent(event, subject) {
  const { id, check, attempt } = event;
  const durationMs = check?.duration_ms ?? attempt?.duration_ms;
  const commit = check ? formatCommit(check.commit) : event.commit;
  const isExpanded = expandedChecks.has(id);
  const outputToggle = {
    type: "button",
    "aria-expanded": String(isExpanded),
    onclick: () => toggleItem(expandedChecks, id),
  };
  return h(
    "div.event",
    { key: id, "data-lane": getEventColorLane(event) },
    h(
      "div.line",
      {},
      subject,
      h("b", {}, describeEvent(event)),
      event.forced && h("span.flag.warn", {}, "forced"),
      h("span.actor", {}, attempt?.runner ?? formatActor(event.actor)),
      commit && h("code", {}, commit),
      durationMs !== undefined && h("small", {}, formatDuration(durationMs)),
      attempt?.outcome && h("small", {}, formatCost(attempt.cost_usd)),
      check && !IS_EXPORTED && h("button.link", outputToggle, isExpanded ? "Hide output" : "Show output"),
      event.at && h("time", { datetime: event.at }, formatLocalTime(event.at)),
    ),
    event.items.length > 0 && h("p", {}, h("code", {}, event.items.join("  "))),
    event.text && h("p.verbatim", { dir: "auto" }, event.text),
    check && isExpanded && renderCheckOutput(check.commit),
  );
}

/**
 * Renders `events`, which are oldest first, with the latest at the top.
 * @param {string} name
 * @param {HistoryEntry[]} events
 * @param {(event: HistoryEntry) => Child} renderSubject
 */
function renderHistory(name, events, renderSubject = () => null) {
  const chunks = splitIntoChunks(events, HISTORY_CHUNK_SIZE).map((chunk, index, { length }) => {
    const height = chunk.length * HISTORY_ENTRY_HEIGHT;
    const options = {
      key: `${name} ${index}`,
      mountedKeys: mountedHistoryChunks,
      height,
      isEager: index >= length - 2,
    };
    return renderLazily(options, () => chunk.map((event) => renderEvent(event, renderSubject(event))).reverse());
  });
  return events.length > 0 ? h("div.history", {}, chunks.reverse()) : renderEmptyState("No events yet.");
}

/**
 * Renders one bar for each period that a package spent in a lane, and a mark where it landed or was rejected.
 * @param {HistoryEntry[]} events The package's.
 * @param {number} startTime
 * @param {number} endTime
 */
function renderLanePeriods(events, startTime, endTime) {
  const formatShare = (/** @type {number} */ duration) => `${(100 * duration) / (endTime - startTime || 1)}%`;
  const moves = events.flatMap(({ lane, at, rejection }) =>
    lane && at ? { lane, rejection, time: Date.parse(at) } : [],
  );
  return moves.map(({ lane, time, rejection }, index) => {
    const duration = Math.max(0, (moves[index + 1]?.time ?? endTime) - time);
    const left = `left: ${formatShare(time - startTime)}`;
    const title = `${LANE_LABELS[lane]}: ${formatDuration(duration)}`;
    return [
      !["planned", "done", "canceled"].includes(lane) &&
        h("i", { "data-lane": lane, title, style: `${left}; width: ${formatShare(duration)}` }),
      (rejection || lane === "done") &&
        h("i.mark", { "data-lane": rejection ? "blocked" : lane, title: rejection ? "Rejected" : "Done", style: left }),
    ];
  });
}

/** @param {Mission} report */
function renderTimeline({ mission, work_packages }) {
  const events = readResource("timeline", mission.slug);
  if (!events) return renderLoadingState();
  const getTime = (/** @type {HistoryEntry} */ event) => (event.at ? Date.parse(event.at) : 0);
  const sortedEvents = events.toSorted((a, b) => getTime(a) - getTime(b));
  const firstMove = sortedEvents.find((event) => event.at && event.lane && event.lane !== "planned");
  const lastEvent = sortedEvents.at(-1);
  const renderPackageLink = (/** @type {string} */ code, /** @type {Child} */ title = null) =>
    h("a", { href: formatRoute(mission.slug, "timeline", code, "activity") }, h("code", {}, code), title);
  const history = renderHistory(mission.slug, sortedEvents, ({ code }) => code && renderPackageLink(code));
  if (!firstMove || !lastEvent) return history;

  const startTime = getTime(firstMove);
  const endTime = Math.max(getTime(lastEvent), mission.finished || IS_EXPORTED ? 0 : Date.now());
  const eventsByCode = Map.groupBy(events, (event) => event.code);
  const rows = work_packages.map(({ code, title, lane }) => {
    const periods = renderLanePeriods(eventsByCode.get(code) ?? [], startTime, endTime);
    return [
      renderPackageLink(code, [" ", title]),
      h("div.periods", { role: "img", "aria-label": `${code} is ${LANE_LABELS[lane].toLowerCase()}` }, periods),
    ];
  });
  const [start, end] = [startTime, endTime].map((time) => h("time", {}, formatLocalTime(new Date(time).toISOString())));
  const legend = /** @type {Lane[]} */ (["in_progress", "in_review", "approved", "done", "blocked"]).map(
    renderLaneChip,
  );
  return [
    h(
      "div.sheet.chart",
      {},
      rows,
      h("span"),
      h("div.axis", {}, start, h("small", {}, formatDuration(endTime - startTime)), end),
      h("div.line.legend", {}, legend),
    ),
    history,
  ];
}
