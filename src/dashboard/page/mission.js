// One mission: its header, its board and its documents.

"use strict";

/** @type {{title: string, lanes: Lane[], hideIfEmpty?: boolean}[]} A column has the color of its first lane. */
const COLUMNS = [
  { title: "Blocked", lanes: ["blocked"], hideIfEmpty: true },
  { title: "Planned", lanes: ["planned"] },
  { title: "In progress", lanes: ["in_progress", "claimed"] },
  { title: "Review", lanes: ["for_review", "in_review"] },
  { title: "Approved", lanes: ["approved"] },
  { title: "Done", lanes: ["done", "canceled"] },
];

/** These documents are listed first. */
const MAIN_DOCUMENTS = ["spec.md", "plan.md", "tasks.md"];
/** The view of a document is this prefix and its name. */
const DOCUMENT_VIEW_PREFIX = "document:";

/**
 * @param {MissionReport} report
 * @param {PackageView} card
 * @param {string} view
 * @param {string} [style]
 */
function renderCard(report, card, view, style) {
  const { slug } = report.mission;
  const agent = readOptionalResource("run", slug)?.state?.agents.find((agent) => agent.work_package === card.code);
  const isBoardView = view === "board";
  const showsLane = !isBoardView || ["claimed", "for_review", "in_review", "canceled"].includes(card.lane);
  const dependencyLabel =
    card.dependencies.length > 0 && h("span.visually-hidden", {}, `Depends on ${card.dependencies.join(", ")}`);
  return h(
    "a.card",
    {
      key: card.code,
      href: formatPackageRoute(slug, view, card),
      style,
      "data-lane": card.lane,
      "data-code": card.code,
      "data-focus": `card ${card.code}`,
    },
    h(
      "span.line",
      {},
      h("code", {}, card.code),
      showsLane && renderLaneChip(card.lane),
      isBoardView && renderFlags(card),
      agent &&
        h("span.running-indicator", { role: "img", "aria-label": "An agent is running", title: agent.latest_action }),
    ),
    h("span.title", { dir: "auto", title: card.title }, card.title),
    !isBoardView && dependencyLabel,
    isBoardView && [
      card.reason && h("span.reason", { dir: "auto" }, card.reason),
      card.waiting_for && h("span.card-footer", {}, `Waits for ${card.waiting_for.join(", ")}`),
      card.lane !== "planned" && h("span.card-footer", {}, renderActor(card), renderAge(card.since)),
    ],
  );
}

/** @param {MissionReport} report */
function renderKanban(report) {
  const columns = COLUMNS.map(({ title, lanes, hideIfEmpty }) => {
    const cards = report.work_packages.filter((card) => lanes.includes(card.lane));
    if (hideIfEmpty && cards.length === 0) return false;
    return h(
      "section.column",
      { key: title, "data-lane": lanes[0], "data-empty": cards.length === 0, "aria-label": title },
      h("h2", {}, renderLabelWithCount(title, cards)),
      cards.map((card) => renderCard(report, card, "board")),
    );
  });
  return h("div.kanban", { "data-scroll": `board ${report.mission.slug}` }, columns);
}

/** @returns {[Element, DOMRect][]} */
function measureCards() {
  return [...document.querySelectorAll(".kanban .card")].map((card) => [card, card.getBoundingClientRect()]);
}

/**
 * Animates each card that is now in another column.
 * @param {[Element, DOMRect][]} previousCards
 */
function animateMovedCards(previousCards) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const [previousCard, previous] of previousCards.filter(([card]) => !card.isConnected)) {
    const card = findByFocusKey(previousCard.getAttribute("data-focus") ?? "");
    if (!card?.closest(".kanban")) continue;
    const current = card.getBoundingClientRect();
    const translate = [`${previous.x - current.x}px ${previous.y - current.y}px`, "0 0"];
    card.animate({ translate }, { duration: 350, easing: "ease-out" });
  }
}

/**
 * @param {string} slug
 * @param {string} name
 */
function renderDocument(slug, name) {
  const response = readResource("document", slug, name);
  if (!response) return renderLoadingState();
  const { file, html, text, byte_count = 0 } = response;
  return h(
    "div.sheet",
    { key: name },
    h("p.path", {}, file),
    html !== undefined && renderMarkdown(html),
    text !== undefined && h("pre.verbatim", {}, text),
    byte_count > 0 && renderEmptyState(`This file is binary or too large to show: ${formatCount(byte_count, "byte")}.`),
  );
}

/**
 * @param {Mission} report
 * @param {string} requestedName
 */
function renderDocuments({ mission, documents }, requestedName) {
  const names = [...new Set([...MAIN_DOCUMENTS.filter((name) => documents.includes(name)), ...documents])];
  const currentName = requestedName || names[0];
  if (!currentName) return renderEmptyState("This mission has no documents.");
  const links = names.map((name) => {
    const href = formatRoute(mission.slug, DOCUMENT_VIEW_PREFIX + name);
    return h("a.list-item", { key: name, href, "aria-current": name === currentName && "page" }, name);
  });
  return h(
    "div.browser",
    {},
    h("nav.list", { "aria-label": "Documents" }, links),
    catchApiError(() => renderDocument(mission.slug, currentName)),
  );
}

/**
 * @param {Mission} report
 * @param {string} view
 * @returns {Child}
 */
function renderMissionView(report, view) {
  if (view === "documents") return renderDocuments(report, "");
  if (view.startsWith(DOCUMENT_VIEW_PREFIX)) return renderDocuments(report, view.slice(DOCUMENT_VIEW_PREFIX.length));
  if (view === "timeline") return renderTimeline(report);
  if (view === "run") return renderRun(report.mission.slug);
  if (view === "problems") {
    return report.problems.length > 0 ? report.problems.map(renderDiagnostic) : renderEmptyState("No problems.");
  }
  if (report.work_packages.length === 0) {
    return renderEmptyState("No packages yet. They appear when the plan is finalized.");
  }
  return view === "graph" ? renderGraph(report) : renderKanban(report);
}

/**
 * @param {Mission} report
 * @param {string} view
 */
function renderMissionTabs({ mission, documents, problems }, view) {
  const isRunning = Boolean(readOptionalResource("run", mission.slug)?.state);
  /** @type {[string, Child][]} */
  const views = [
    ["board", "Board"],
    ["graph", "Graph"],
    ["documents", renderLabelWithCount("Documents", documents)],
    ["timeline", "Timeline"],
  ];
  if (!IS_EXPORTED) views.push(["run", ["Run", isRunning && h("span.running-indicator", { "aria-hidden": true })]]);
  if (problems.length > 0) views.push(["problems", renderLabelWithCount("Problems", problems)]);
  const current = view.startsWith(DOCUMENT_VIEW_PREFIX) ? "documents" : view;
  return renderTabs("Views of the mission", views, current, (name) => formatRoute(mission.slug, name));
}

/** @param {Route} route */
function renderMissionPage({ slug, view }) {
  const report = readResource("mission", slug);
  if (!report) return renderLoadingState();
  const { mission, next, problems } = report;
  const metadata = [
    h("code", {}, mission.slug),
    h("span", {}, "lands on ", h("code", {}, mission.target_branch)),
    h("span", {}, formatCount(report.work_packages.length, "package")),
    report.unsaved_events > 0 && h("span", {}, formatCount(report.unsaved_events, "unsaved event")),
    mission.abandoned && h("span.flag.danger", {}, "abandoned"),
  ];
  // The banner is one line, so that many problems do not push the board off the screen.
  const problemBanner =
    problems[0] &&
    h(
      "a.diagnostic.banner",
      { href: formatRoute(mission.slug, "problems") },
      h("span.row-text", {}, problems[0].message),
      h("b", {}, problems.length > 1 ? `See all ${problems.length}` : "See how to fix it"),
    );
  return [
    h(
      "header.head",
      {},
      h("div", {}, h("h1", { dir: "auto" }, mission.name), h("p.metadata", {}, metadata)),
      h("div.progress", {}, h("b", {}, formatProgress(report)), renderProgressBar(report)),
    ),
    h("div.next", {}, h("b", {}, "Next"), h("span", {}, next.reason), renderCommand(next.command)),
    view !== "problems" && problemBanner,
    renderMissionTabs(report, view),
    catchApiError(() => renderMissionView(report, view)),
  ];
}
