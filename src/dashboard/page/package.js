// The package panel: its header and tabs, and the overview of the package.

"use strict";

/**
 * @param {string} title
 * @param {Child[]} items The section is omitted if there are none.
 */
function renderDetailSection(title, items) {
  return items.length > 0 && h("section", { key: title }, h("h2", {}, title), items);
}

/**
 * @param {Route} route
 * @param {MissionReport} report
 * @param {PackageView} card
 * @param {PackageDetail} detail
 */
function renderOverviewTab({ slug, view, code }, report, card, detail) {
  /** @param {(other: PackageView) => boolean} isListed */
  const renderPackageLinks = (isListed) =>
    report.work_packages
      .filter(isListed)
      .map((other) =>
        h(
          "a.line",
          { href: formatPackageRoute(slug, view, other) },
          h("code", {}, other.code),
          h("span.row-text", {}, other.title),
          renderLaneChip(other.lane),
        ),
      );
  const patterns = detail.owned_files.map(({ pattern, reason }) =>
    h(
      "div",
      {},
      h("code.pattern", {}, pattern),
      reason !== null && h("p.muted", {}, `Acquired after planning: ${reason}`),
    ),
  );
  const subtasks = detail.subtasks.map(({ id, done }) =>
    h(done ? "span.flag.success" : "span.flag", {}, done ? `✓ ${id}` : id),
  );
  const feedback = detail.feedback.map((message, round) =>
    h(
      "div.thread.feedback",
      { key: round },
      renderMessage(message, h("span.muted", {}, `requested changes, round ${round + 1}`)),
    ),
  );
  const questions = detail.open_questions.map((question) => renderMessage(question, h("span.muted", {}, "asks")));
  const isBlockedWithoutQuestion = card.lane === "blocked" && questions.length === 0;
  return h(
    "div.columns",
    {},
    h(
      "div.stack",
      {},
      questions.length > 0 && h("div.thread.feedback", {}, questions, renderAnswerForm(slug, code, "panel")),
      isBlockedWithoutQuestion &&
        card.reason &&
        h("div.diagnostic.verbatim", {}, h("strong", {}, "Blocked: "), card.reason),
      h(
        "div.sheet",
        {},
        h("p.path", {}, detail.file),
        detail.html ? renderMarkdown(detail.html) : renderEmptyState("This package has no description."),
      ),
      renderDetailSection("Feedback", feedback.reverse()),
      renderDetailSection(
        "Comments",
        detail.comments.map((comment) => renderQuotedThread(slug, comment)),
      ),
    ),
    h(
      "div.stack.details",
      {},
      renderDetailSection("Next command", [renderCommand(detail.command)]),
      renderDetailSection("Branch", detail.branch ? [h("code.pattern", {}, detail.branch)] : []),
      renderDetailSection("Owned files", patterns),
      renderDetailSection("Subtasks", subtasks.length > 0 ? [h("div.line", {}, subtasks)] : []),
      renderDetailSection(
        "Depends on",
        renderPackageLinks((other) => card.dependencies.includes(other.code)),
      ),
      renderDetailSection(
        "Required by",
        renderPackageLinks((other) => other.dependencies.includes(code)),
      ),
    ),
  );
}

/** @param {PackageView} card */
function renderCheckTab({ check }) {
  if (!check) return renderEmptyState("This package has not been checked.");
  return h(
    "div.stack",
    {},
    h(
      "div.line",
      {},
      renderCheckFlag(check),
      h("code", {}, formatCommit(check.commit)),
      h("small", {}, formatDuration(check.duration_ms)),
      !check.current && h("span.flag.warn", {}, "not the current commit"),
    ),
    renderCheckOutput(check.commit),
  );
}

/**
 * @param {Route} route
 * @param {MissionReport} report
 * @param {PackageView} card
 * @returns {Child}
 */
function renderPackageTabs(route, report, card) {
  const { slug, view, code, tab } = route;
  const detail = readResource("package", slug, code);
  if (!detail) return renderLoadingState();
  const run = readOptionalResource("run", slug);
  const transcripts = run?.transcripts.filter((transcript) => transcript.work_package === code) ?? [];
  /** @type {[string, Child][]} */
  const views = [
    ["overview", "Overview"],
    ["changes", "Changes"],
    ["activity", renderLabelWithCount("Activity", detail.history)],
  ];
  if (card.check && !IS_EXPORTED) views.push(["check", "Check"]);
  if (transcripts.length > 0) views.push(["transcripts", renderLabelWithCount("Transcripts", transcripts)]);
  const renderPaneContent = () => {
    if (tab === "activity") return renderHistory(`${slug}/${code}`, detail.history);
    if (tab === "check") return renderCheckTab(card);
    if (tab === "transcripts") return run ? renderTranscripts(slug, run, code) : renderLoadingState();
    return renderOverviewTab(route, report, card, detail);
  };
  const paneKey = `${slug} ${code} ${tab}`;
  return [
    renderTabs("Views of the package", views, tab, (name) => formatRoute(slug, view, code, name)),
    tab === "changes"
      ? catchApiError(() => renderChangesTab(slug, card, detail))
      : h("div.pane", { key: paneKey, "data-scroll": paneKey, tabindex: 0 }, renderPaneContent()),
  ];
}

/** @param {Route} route */
function renderPackagePanel(route) {
  const { slug, code } = route;
  const report = readOptionalResource("mission", slug);
  const card = report?.work_packages.find((card) => card.code === code);
  // This starts the request beside that of the mission.
  readOptionalResource("package", slug, code);
  const closeAttributes = { href: formatBackgroundRoute(route), "aria-label": "Close", title: "Close (Esc)" };
  const header = h(
    "header",
    {},
    h("h1", { id: "package-title", dir: "auto", title: card?.title }, card?.title ?? code),
    h("a.icon-button.close", closeAttributes, renderIcon("close")),
    h(
      "div.line",
      {},
      card && [renderLaneChip(card.lane), h("code", {}, code)],
      report && h("a.muted", { href: formatRoute(slug), dir: "auto" }, report.mission.name),
      card && [renderActor(card), renderAge(card.since), renderFlags(card)],
    ),
  );
  const body = catchApiError(() => {
    if (!readResource("mission", slug) || !report) return renderLoadingState();
    return card ? renderPackageTabs(route, report, card) : renderEmptyState(`${slug} has no package ${code}.`);
  });
  return [
    h("div.backdrop", { onclick: closePanel }),
    h("div.panel", { id: "package", role: "dialog", tabindex: -1, "aria-labelledby": "package-title" }, header, body),
  ];
}

function closePanel() {
  location.hash = formatBackgroundRoute(parseRoute());
}
