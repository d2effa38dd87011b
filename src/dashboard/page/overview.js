// All missions: the sidebar, and the first page with the inbox.

"use strict";

/** @type {Record<InboxItem["kind"], {label: string, severity: string, tab?: string, view?: string}>} */
const INBOX_KINDS = {
  question: { label: "Question", severity: "danger" },
  blocked: { label: "Blocked", severity: "danger" },
  review: { label: "Review", severity: "info", tab: "changes" },
  failed_check: {
    label: "Failed check",
    severity: "danger",
    tab: IS_EXPORTED ? "overview" : "check",
    view: "timeline",
  },
  conflict: { label: "Conflict", severity: "warn" },
  stale_claim: { label: "Stale claim", severity: "warn", tab: "activity" },
  ready_to_land: { label: "Can land", severity: "success" },
  problem: { label: "Problem", severity: "warn" },
};

let missionFilter = "";
/** @type {Set<string>} The titles of the sections that show all of their rows. */
const expandedSections = new Set();

/**
 * Returns the missions that match the filter: unfinished missions first, then by latest transition.
 * @param {Overview} overview
 */
function filterMissions(overview) {
  const terms = missionFilter.toLowerCase().split(/\s+/);
  const getMoveTime = (/** @type {MissionRow} */ row) => (row.moved_at ? Date.parse(row.moved_at) : 0);
  return overview.missions
    .filter(({ mission }) => terms.every((term) => `${mission.slug} ${mission.name}`.toLowerCase().includes(term)))
    .sort((a, b) => +a.mission.finished - +b.mission.finished || getMoveTime(b) - getMoveTime(a));
}

/**
 * @param {Overview} overview
 * @param {InboxItem[]} inboxItems
 * @param {string} currentSlug
 */
function renderMissionList(overview, inboxItems, currentSlug) {
  const missions = filterMissions(overview);
  const waitingSlugs = new Set(inboxItems.map((item) => item.mission));
  /** @param {MissionRow} row */
  const renderLink = (row) => {
    const { slug, name, finished } = row.mission;
    return h(
      "a.mission",
      { key: slug, href: formatRoute(slug), "aria-current": slug === currentSlug && "page" },
      h("span.name", { dir: "auto", title: slug }, name),
      waitingSlugs.has(slug) && h("span.dot", { role: "img", "aria-label": "In the inbox" }),
      !finished && [h("small", {}, formatProgress(row)), renderProgressBar(row)],
    );
  };
  const groups = [false, true].map((isFinished) => {
    const group = missions.filter((row) => row.mission.finished === isFinished);
    const title = isFinished ? "Finished" : "Open";
    return group.length > 0 && [h("h2", { key: title }, renderLabelWithCount(title, group)), group.map(renderLink)];
  });
  return missions.length > 0 ? groups : renderEmptyState(missionFilter ? "No mission matches." : "No missions.");
}

/** @param {string} currentSlug */
function renderSidebar(currentSlug) {
  const inbox = readOptionalResource("inbox");
  const overview = readOptionalResource("overview");
  /** @param {Event} event */
  const setFilter = (event) => {
    missionFilter = getInputValue(event);
    renderPage();
  };
  const filterAttributes = {
    type: "search",
    placeholder: "Find a mission",
    "aria-label": "Find a mission",
    autocomplete: "off",
  };
  const inboxLabel = inbox ? renderLabelWithCount("Inbox", inbox.items) : "Inbox";
  return h(
    "nav.side",
    { "aria-label": "Missions", "data-filtered": missionFilter !== "" },
    h("a.inbox-link", { href: formatRoute(), "aria-current": !currentSlug && "page" }, renderIcon("inbox"), inboxLabel),
    h("input", { ...filterAttributes, value: missionFilter, oninput: setFilter }),
    {
      ...h("div.missions", { "data-scroll": "missions" }),
      dependencies: [overview, inbox, missionFilter, currentSlug],
      renderChildren: () => overview && renderMissionList(overview, inbox?.items ?? [], currentSlug),
    },
  );
}

/**
 * @param {InboxItem} item
 * @param {string} missionName
 * @param {boolean} hasAnswerForm One answer is for all the questions of a package.
 */
function renderInboxItem(item, missionName, hasAnswerForm) {
  const { kind, mission: slug, work_package: code, work_packages, summary, command, since } = item;
  const { label, severity, tab = "overview", view = "board" } = INBOX_KINDS[kind];
  const href = code ? formatRoute(slug, "inbox", code, tab) : formatRoute(slug, view);
  const mergeKey = `merge/${slug}`;
  const mergeOptions = {
    label: "Merge",
    confirmation: "Confirm merge",
    style: "success",
    successText: `Merged ${missionName}`,
  };
  const codes = work_packages.length > 4 ? formatCount(work_packages.length, "package") : work_packages.join(" ");
  const action =
    (kind === "ready_to_land" &&
      renderConfirmedButton(mergeKey, mergeOptions, { mission: slug, operation: { name: "merge" } })) ||
    (kind === "review" && h("a.button", { href, tabindex: -1 }, canWrite() ? "Review" : "Read")) ||
    (!(kind === "question" && canWrite()) && renderCommand(command));
  return h(
    "div.row.inbox-item",
    { key: `${kind} ${slug} ${code}`, "data-kind": kind },
    h(`span.flag.${severity}`, {}, label),
    h(
      "a.row-text",
      { href },
      h("span.verbatim", { dir: "auto" }, summary),
      h("span.metadata", {}, h("bdi", {}, missionName), codes && h("code", {}, codes), renderAge(since)),
    ),
    action,
    kind === "ready_to_land" && renderFormError(mergeKey),
    hasAnswerForm && renderAnswerForm(slug, code ?? undefined, "inbox"),
  );
}

/**
 * Creates only the visible rows, because a project can have thousands.
 * @template T
 * @param {{title: string, items: T[], maxRowCount: number, emptyText: string, note?: Child}} section
 * @param {(item: T) => Child} renderItem
 */
function renderRowSection({ title, items, maxRowCount, emptyText, note }, renderItem) {
  const showsAll = expandedSections.has(title) || items.length <= maxRowCount + 1;
  const expandAttributes = { type: "button", onclick: () => toggleItem(expandedSections, title) };
  return h(
    "section",
    { key: title, "aria-label": title },
    h("h2", {}, renderLabelWithCount(title, items), note),
    h(
      "div.rows",
      {},
      (showsAll ? items : items.slice(0, maxRowCount)).map(renderItem),
      !showsAll && h("button.row.link", expandAttributes, `Show all ${items.length}`),
      items.length === 0 && h("p.row.muted", {}, emptyText),
    ),
  );
}

/** @param {Overview} overview */
function renderInbox(overview) {
  const inbox = readResource("inbox");
  if (!inbox) return renderLoadingState();
  const missionNames = new Map(overview.missions.map(({ mission }) => [mission.slug, mission.name]));
  const questions = inbox.items.filter((item) => item.kind === "question");
  const lastQuestions = new Map(questions.map((item) => [`${item.mission} ${item.work_package}`, item]));
  const section = { title: "Inbox", items: inbox.items, maxRowCount: 25, emptyText: "Nothing waits for you." };
  return renderRowSection(section, (item) => {
    const isLastQuestion = lastQuestions.get(`${item.mission} ${item.work_package}`) === item;
    return renderInboxItem(item, missionNames.get(item.mission) ?? item.mission, isLastQuestion);
  });
}

/** @param {{mission: MissionSummary, card: PackageView}} activePackage */
function renderActiveRow({ mission, card }) {
  return h(
    "a.row",
    { key: `${mission.slug} ${card.code}`, href: formatPackageRoute(mission.slug, "inbox", card) },
    renderLaneChip(card.lane),
    h("span.row-text", {}, h("code", {}, card.code), " ", h("bdi", {}, card.title), " ", renderActor(card)),
    h("span.row-context", { dir: "auto" }, mission.name),
    renderAge(card.since),
  );
}

/** @param {MissionRow} row */
function renderMissionRow(row) {
  const { slug, name, abandoned } = row.mission;
  return h(
    "a.row.summary",
    { key: slug, href: formatRoute(slug) },
    h("span.row-text", {}, h("bdi", {}, name), h("small", {}, slug)),
    renderProgressBar(row),
    h("span.percentage", {}, abandoned ? "abandoned" : formatProgress(row)),
    renderAge(row.moved_at) || h("time"),
  );
}

/** The search filters only the list of missions, and says so there. */
function renderHomePage() {
  const overview = readResource("overview");
  if (!overview) return renderLoadingState();
  const { missions, problems } = overview;
  if (missions.length + problems.length === 0) {
    return renderEmptyState(
      h("h1", {}, "No missions yet"),
      "Start the first one with",
      renderCommand("git kitty specify my-feature"),
    );
  }
  const activePackages = missions
    .flatMap(({ mission, active_packages }) => active_packages.map((card) => ({ mission, card })))
    .sort((a, b) => (b.card.since ?? "").localeCompare(a.card.since ?? ""));
  const openCount = missions.filter((row) => !row.mission.finished).length;
  const packageCount = missions.reduce((sum, row) => sum + row.package_count, 0);
  const totals = `${formatCount(missions.length, "mission")}, ${openCount} open, with ${formatCount(packageCount, "package")}`;
  const activeSection = {
    title: "Active",
    items: activePackages,
    maxRowCount: 8,
    emptyText: "No package is in progress or in review.",
  };
  const note = missionFilter.trim() && h("span.count", {}, `of ${missions.length} match “${missionFilter.trim()}”`);
  const missionSection = {
    title: "Missions",
    items: filterMissions(overview),
    maxRowCount: 30,
    emptyText: "No mission matches.",
    note,
  };
  return h(
    "div.overview",
    {},
    h("header", {}, h("h1", {}, overview.project), h("p.metadata", {}, totals)),
    catchApiError(() => renderInbox(overview)),
    renderRowSection(activeSection, renderActiveRow),
    renderRowSection(missionSection, renderMissionRow),
    problems.length > 0 &&
      h("section", {}, h("h2", {}, renderLabelWithCount("Failed to load", problems)), problems.map(renderDiagnostic)),
  );
}
