// The Changes tab: a diff with its toolbar, and the verdict on the commit that it shows.

"use strict";

const NARROW_SCREEN = matchMedia("(width < 900px)");
/** A diff within both limits is rendered whole, so that the browser's search finds every line. */
const SMALL_DIFF = { fileCount: 40, lineCount: 1500 };

/** @type {Map<string, ReviewState>} By the ends of the diff. */
const reviewStates = new Map();
/** @type {Map<string, DiffScope>} By package. */
const diffScopes = new Map();
/** @type {Set<string>} The keys of the verdict forms that are shown. */
const openVerdictForms = new Set();
/** @type {Review | undefined} The review on screen, for the keyboard shortcuts. */
let currentReview;

/** @param {Diff} diff */
function getReviewState({ base, commit, files }) {
  const key = `${base} ${commit}`;
  const state = reviewStates.get(key) ?? {
    tree: buildFileTree(files),
    files: new Map(),
    mountedKeys: new Set(),
    foldedDirectories: new Set(),
    filter: "",
    currentIndex: 0,
    isTreeToggled: false,
  };
  reviewStates.set(key, state);
  return state;
}

/**
 * @param {string} slug
 * @param {string} code
 * @param {DiffScope} scope
 */
function selectScope(slug, code, scope) {
  diffScopes.set(`${slug}/${code}`, scope);
  renderPage();
}

function toggleLayout() {
  setPreference("layout", preferences.get("layout") === "split" ? "unified" : "split");
}

/** @param {Review} review */
function formatVerdictKey({ slug, code }) {
  return `verdict/${slug}/${code}`;
}

/** @param {Review} review */
function toggleVerdictForm(review) {
  const key = formatVerdictKey(review);
  toggleItem(openVerdictForms, key);
  focusElement(findByFocusKey(key) ?? findByFocusKey("verdict") ?? document.querySelector(".files"));
}

/**
 * @param {Review} review
 * @param {PackageView} card
 * @param {PackageDetail} detail
 */
function renderVerdictForm(review, card, detail) {
  const { slug, code, diff } = review;
  /** @param {"approve" | "reject"} name */
  const createActionBuilder = (name) => (/** @type {string} */ text) => ({
    mission: slug,
    package: code,
    operation: { name, commit: diff.commit, text },
  });
  const buttons = [
    {
      label: "Approve",
      style: "success",
      successText: `Approved ${code}`,
      buildAction: createActionBuilder("approve"),
    },
    { label: "Reject", style: "danger", successText: `Rejected ${code}`, buildAction: createActionBuilder("reject") },
  ];
  const openCount = detail.comments.filter((comment) => !comment.resolved).length;
  const unsentCount = listCommentDrafts(review).filter(({ key }) => drafts.get(key)?.trim()).length;
  return h(
    "div.verdict",
    { role: "group", "aria-label": "Verdict" },
    h("h2", {}, h("span", {}, "Your verdict on ", h("code", {}, formatCommit(diff.commit)))),
    h(
      "p.metadata",
      {},
      h("span", {}, `As ${formatActor(readOptionalResource("session")?.user ?? "")}.`),
      openCount > 0 && h("span", {}, `A rejection sends ${formatCount(openCount, "open comment")} to the implementer.`),
      unsentCount > 0 && h("span.flag.warn", {}, formatCount(unsentCount, "unsent comment")),
    ),
    renderTextForm({
      key: formatVerdictKey(review),
      label: "Summary",
      placeholder: openCount > 0 ? "Summary (optional)" : "Summary (required for a rejection)",
      buttons: card.lane === "approved" ? buttons.slice(1) : buttons,
      onClose: () => toggleVerdictForm(review),
    }),
  );
}

/**
 * @param {Review} review
 * @param {PackageView} card
 * @param {PackageDetail} detail
 * @param {DiffScope} scope
 */
function renderReviewToolbar(review, card, detail, scope) {
  const { slug, code, diff, state } = review;
  const viewedCount = diff.files.filter((file) => isFileViewed(review, file)).length;
  const isFormOpen = openVerdictForms.has(formatVerdictKey(review));
  const toggleTree = () => {
    state.isTreeToggled = !state.isTreeToggled;
    renderPage();
  };
  /** @type {[DiffScope, string][]} */
  const scopes = [
    ["all", "All changes"],
    ["since_rejection", "Since last review"],
  ];
  const hasEarlierReview = !IS_EXPORTED && detail.rejected_commit !== null && detail.rejected_commit !== diff.commit;
  const verdictAttributes = {
    type: "button",
    "aria-expanded": String(isFormOpen),
    "data-focus": "verdict",
    title: "Approve or reject (r)",
  };
  return h(
    "div.toolbar",
    {},
    renderIconButton("sidebar", "File tree", { "aria-expanded": String(review.showsTree), onclick: toggleTree }),
    (hasEarlierReview || scope !== "all") &&
      renderSwitch("Changes to show", scopes, scope, (newScope) => selectScope(slug, code, newScope)),
    h(
      "span.totals",
      {},
      h("b", {}, formatCount(diff.files.length, "file")),
      renderDiffStat(state.tree),
      h("code.wide-only", { title: "The commit that is shown" }, formatCommit(diff.commit)),
    ),
    h(
      "span.viewed-progress.wide-only",
      {},
      `${viewedCount.toLocaleString("en")} of ${diff.files.length.toLocaleString("en")} viewed`,
      h("span.bar", {}, h("span", { style: `width: ${(100 * viewedCount) / (diff.files.length || 1)}%` })),
    ),
    !NARROW_SCREEN.matches &&
      renderSwitch(
        "Layout",
        [
          ["unified", "Unified"],
          ["split", "Split"],
        ],
        review.isSplit ? "split" : "unified",
        (layout) => setPreference("layout", layout),
      ),
    review.canGiveVerdict &&
      h("button.button.success", { ...verdictAttributes, onclick: () => toggleVerdictForm(review) }, "Review"),
    isFormOpen && renderVerdictForm(review, card, detail),
  );
}

/**
 * Renders the notice that the package has another commit. It is below the diff, so that no line moves.
 * @param {Review} review
 * @param {PackageView} card
 * @param {string} latestCommit
 */
function renderNewCommitNotice(review, card, latestCommit) {
  const showLatestCommit = () => {
    formErrors.delete(formatVerdictKey(review));
    invalidateDiffs(review.slug, review.code);
    focusElement(document.querySelector("#package .tabs [aria-current]"));
    renderPage();
  };
  const event = isAwaitingVerdict(card.lane) ? "was submitted" : "is on the branch";
  const text = `A newer commit ${event}: ${formatCommit(latestCommit)}. You are reading ${formatCommit(review.diff.commit)}.`;
  return h(
    "div.new-commit",
    { role: "status" },
    text,
    h("button.button", { type: "button", onclick: showLatestCommit }, "Show it"),
  );
}

/**
 * Marks the file at the top of the pane in the tree.
 * @param {ReviewState} state
 * @param {Element} pane
 */
function trackCurrentFile(state, pane) {
  // The last files cannot reach the top, and stay current after `showFile`.
  if (pane.scrollTop === state.requestedScrollTop) return;
  const { x, y, width } = pane.getBoundingClientRect();
  const index = document
    .elementFromPoint(x + width / 2, y + 24)
    ?.closest(".file")
    ?.getAttribute("data-index");
  if (!index || Number(index) === state.currentIndex) return;
  state.currentIndex = Number(index);
  pendingEffects.push(() => document.querySelector(".tree-row[aria-current]")?.scrollIntoView({ block: "nearest" }));
  scheduleRender();
}

/**
 * @param {string} slug
 * @param {PackageView} card
 * @param {PackageDetail} detail
 * @returns {Child}
 */
function renderChangesTab(slug, card, detail) {
  const { code, lane } = card;
  const scope = diffScopes.get(`${slug}/${code}`) ?? "all";
  const response = cachedResources.get(`diff/${slug}/${code}/${scope}`)?.body;
  if (!detail.commit && !response?.files) return renderEmptyState("This package has no recorded changes.");
  if (scope !== "all" && response?.error) {
    const showAll = h(
      "button.button",
      { type: "button", onclick: () => selectScope(slug, code, "all") },
      "All changes",
    );
    return renderEmptyState(renderDiagnostic(response.error), showAll);
  }
  // Until the diff of the other scope arrives, the toolbar stays, and so keeps the focus.
  const diff =
    readResource("diff", slug, code, scope) ?? (scope === "all" ? undefined : readResource("diff", slug, code, "all"));
  if (!diff) return renderLoadingState();
  const state = getReviewState(diff);
  /** @type {Review} */
  const review = {
    slug,
    code,
    diff,
    state,
    commentsByPath: Map.groupBy(detail.comments, (comment) => comment.path),
    draftsByPath: new Map(),
    canComment: canWrite() && lane !== "done" && lane !== "canceled",
    canGiveVerdict: canWrite() && (isAwaitingVerdict(lane) || lane === "approved"),
    isSplit: preferences.get("layout") === "split" && !NARROW_SCREEN.matches,
    isSmall:
      diff.files.length <= SMALL_DIFF.fileCount &&
      state.tree.added_count + state.tree.removed_count <= SMALL_DIFF.lineCount,
    showsTree: state.isTreeToggled === NARROW_SCREEN.matches,
  };
  if (canWrite()) review.draftsByPath = Map.groupBy(listCommentDrafts(review), (draft) => draft.path);
  currentReview = review;

  const changedPaths = new Set(detail.comments.length > 0 ? diff.files.map((file) => file.path) : []);
  const otherComments = detail.comments.filter((comment) => !changedPaths.has(comment.path));
  const paneAttributes = {
    key: `${diff.base} ${diff.commit}`,
    "data-scroll": `files ${diff.base} ${diff.commit}`,
    tabindex: 0,
    role: "region",
    "aria-label": "Diff",
    onscroll: (/** @type {Event} */ event) => trackCurrentFile(state, /** @type {Element} */ (event.currentTarget)),
  };
  const files = h(
    "div.files",
    paneAttributes,
    diff.files.length > 0 ? renderFiles(review) : renderEmptyState("No file has changed."),
    otherComments.length > 0 &&
      h(
        "section.stack",
        {},
        h("h2", {}, "Comments on other files"),
        otherComments.map((comment) => renderQuotedThread(slug, comment)),
      ),
    h("p.diff-command", {}, renderCommand(diff.command)),
  );
  return [
    renderReviewToolbar(review, card, detail, scope),
    h("div.review", {}, review.showsTree && renderFileTree(review), files),
    detail.commit && detail.commit !== diff.commit && renderNewCommitNotice(review, card, detail.commit),
  ];
}
