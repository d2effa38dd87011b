// One file of a diff: its header, its "viewed" mark, and when its lines are loaded.

"use strict";

const FILE_CHUNK_SIZE = 20;
const FILE_HEADER_HEIGHT = 56;
const FILE_NOTICE_HEIGHT = 64;

/** @type {Record<string, string>} */
const MODE_LABELS = { 100644: "not executable", 100755: "executable", 120000: "symlink", 160000: "submodule" };

/**
 * @param {Review} review
 * @param {FileSummary} file
 */
function formatViewedKey({ slug, code }, file) {
  return `${slug}/${code}/${file.path}`;
}

/** @param {FileSummary} file */
function formatFileVersion(file) {
  return file.new ? `${file.new.mode} ${file.new.id}` : "deleted";
}

/**
 * A mark lasts until a later commit changes the file.
 * @param {Review} review
 * @param {FileSummary} file
 */
function isFileViewed(review, file) {
  return viewedFiles.get(formatViewedKey(review, file)) === formatFileVersion(file);
}

/**
 * @param {Review} review
 * @param {number} index
 */
function getFileState({ state }, index) {
  const fileState = state.files.get(index) ?? { expandedRows: new Set(), mountedChunks: new Set() };
  state.files.set(index, fileState);
  return fileState;
}

/**
 * Folds or unfolds a file. If its top is above the pane, it is scrolled into view, so that its header does not move.
 * @param {Review} review
 * @param {number} index
 * @param {boolean} isFolded
 */
function setFileFolded(review, index, isFolded) {
  const section = document.getElementById(`file-${index}`);
  const paneTop = section?.closest(".files")?.getBoundingClientRect().top ?? 0;
  const isScrolledPast = section && section.getBoundingClientRect().top < paneTop;
  getFileState(review, index).isFolded = isFolded;
  renderPage();
  if (isScrolledPast) section.scrollIntoView();
}

/**
 * @param {Review} review
 * @param {FileSummary} file
 * @param {number} index
 */
function toggleFileViewed(review, file, index) {
  const isViewed = !isFileViewed(review, file);
  viewedFiles.set(formatViewedKey(review, file), isViewed ? formatFileVersion(file) : undefined);
  setFileFolded(review, index, isViewed);
}

/** @param {FileSummary} file */
function getFileStatus(file) {
  if (!file.old) return "added";
  if (!file.new) return "deleted";
  return file.old_path ? "renamed" : "modified";
}

/** @param {FileSummary} file */
function estimateBodyHeight({ deferral, added_count, removed_count, old, new: newVersion }) {
  const contextRowCount = old && newVersion ? 2 * CONTEXT_LINE_COUNT + 3 : 0;
  return deferral ? FILE_NOTICE_HEIGHT : (added_count + removed_count + contextRowCount) * ROW_HEIGHT;
}

/** @param {{added_count: number, removed_count: number}} counts */
function renderDiffStat({ added_count, removed_count }) {
  return h(
    "span.diffstat",
    {},
    h("ins", {}, `+${added_count.toLocaleString("en")}`),
    " ",
    h("del", {}, `−${removed_count.toLocaleString("en")}`),
  );
}

/**
 * Renders the threads and the form at one line of the shown commit.
 * @param {{review: Review, file: FileSummary, discussedLines: Set<number>}} view
 * @param {number} line
 */
function renderLineThreads({ review, file, discussedLines }, line) {
  if (!discussedLines.has(line)) return null;
  const comments = review.commentsByPath.get(file.path) ?? [];
  const lineComments = comments.filter(
    (comment) => comment.commit === review.diff.commit && (comment.line ?? 0) === line,
  );
  const hasForm = canWrite() && drafts.get(formatCommentKey(review, file.path, line)) !== undefined;
  return h(
    "div.threads",
    { key: line },
    lineComments.map((comment) => renderThread(review.slug, comment)),
    hasForm && renderCommentForm(review, file.path, line),
  );
}

/**
 * @param {Review} review
 * @param {FileSummary} file
 * @param {number} index
 * @param {Set<number>} discussedLines
 * @returns {Child}
 */
function renderFileContent(review, file, index, discussedLines) {
  const { base, commit } = review.diff;
  const state = getFileState(review, index);
  if (file.deferral === "binary") return h("p.file-notice", {}, "Binary file.");
  if (file.added_count + file.removed_count === 0) {
    return h("p.file-notice", {}, file.old && file.new ? "Its content is unchanged." : "Empty file.");
  }
  state.isRequested ||= discussedLines.size > 0;
  if (file.deferral && !state.isRequested) {
    const requestFile = () => {
      state.isRequested = true;
      renderPage();
      focusElement(findByFocusKey(`file ${index}`));
    };
    const button = !IS_EXPORTED && h("button.button", { type: "button", onclick: requestFile }, "Load diff");
    return h("p.file-notice", {}, file.deferral === "large" ? "Large diff." : "Generated file.", button);
  }
  const content = readResource("file", base, commit, index);
  if (!content) return h("div.skeleton", { style: `height: ${estimateBodyHeight(file)}px` });
  const highlight = readOptionalResource("highlight", base, commit, index);
  const isSplit = review.isSplit && file.old !== null && file.new !== null;
  return renderLines({ review, file, index, state, content, highlight, isSplit, discussedLines });
}

/**
 * @param {Review} review
 * @param {FileSummary} file
 * @param {number} index
 */
function renderFileBody(review, file, index) {
  const comments = review.commentsByPath.get(file.path) ?? [];
  const hasLines = file.added_count + file.removed_count > 0;
  const { inline: inlineComments = [], quoted: quotedComments = [] } = Object.groupBy(comments, ({ commit, line }) =>
    commit === review.diff.commit && (hasLines || line === null) ? "inline" : "quoted",
  );
  const locations = [...inlineComments, ...(review.draftsByPath.get(file.path) ?? [])];
  const discussedLines = new Set(locations.map(({ line }) => line ?? 0));
  const options = {
    key: `body ${index}`,
    mountedKeys: review.state.mountedKeys,
    height: estimateBodyHeight(file),
    isEager: review.isSmall || index === 0,
  };
  return [
    quotedComments.length > 0 &&
      h(
        "div.threads",
        {},
        quotedComments.map((comment) => renderQuotedThread(review.slug, comment)),
      ),
    renderLineThreads({ review, file, discussedLines }, 0),
    renderLazily(options, () => catchApiError(() => renderFileContent(review, file, index, discussedLines))),
  ];
}

/**
 * @param {Review} review
 * @param {FileSummary} file
 * @param {number} index
 */
function renderFile(review, file, index) {
  const isViewed = isFileViewed(review, file);
  const isFolded = review.state.files.get(index)?.isFolded ?? isViewed;
  const status = getFileStatus(file);
  const newMode = file.new?.mode !== (file.old?.mode ?? "100644") && file.new?.mode;
  const commentOnFile = () => {
    getFileState(review, index).isFolded = false;
    startComment(review, file.path, 0);
  };
  const foldAttributes = {
    type: "button",
    "aria-expanded": String(!isFolded),
    "data-focus": `file ${index}`,
    onclick: () => setFileFolded(review, index, !isFolded),
  };
  const header = h(
    "div.file-header",
    {},
    h(
      "button.file-name",
      foldAttributes,
      renderIcon("chevron"),
      h(
        "code",
        {},
        file.old_path && [h("span.muted", {}, renderVisibleText(file.old_path)), " → "],
        renderVisibleText(file.path),
      ),
    ),
    status !== "modified" && h("span.flag", { "data-status": status }, status),
    newMode && h("span.flag.warn", {}, MODE_LABELS[newMode] ?? newMode),
    file.deferral !== "binary" && renderDiffStat(file),
    review.canComment &&
      file.new &&
      renderIconButton("comment", "Comment on this file", {
        onclick: commentOnFile,
        "data-focus": `open ${formatCommentKey(review, file.path, 0)}`,
      }),
    h(
      "label.viewed",
      {},
      h("input", { type: "checkbox", checked: isViewed, onchange: () => toggleFileViewed(review, file, index) }),
      "Viewed",
    ),
  );
  const attributes = { key: index, id: `file-${index}`, "data-index": index, role: "group", "aria-label": file.path };
  return h("div.file", attributes, header, !isFolded && renderFileBody(review, file, index));
}

/** @param {Review} review */
function renderFiles(review) {
  const { state, diff } = review;
  return splitIntoChunks(diff.files, FILE_CHUNK_SIZE).map((files, chunkIndex) => {
    const height = files.reduce((sum, file) => sum + FILE_HEADER_HEIGHT + estimateBodyHeight(file), 0);
    const isEager = review.isSmall || chunkIndex === 0;
    return renderLazily({ key: `files ${chunkIndex}`, mountedKeys: state.mountedKeys, height, isEager }, () =>
      files.map((file, offset) => renderFile(review, file, chunkIndex * FILE_CHUNK_SIZE + offset)),
    );
  });
}

/**
 * Scrolls to a file, which may not be rendered yet, and focuses its header.
 * @param {Review} review
 * @param {number} index
 */
function showFile({ state, diff }, index) {
  if (!diff.files[index]) return;
  // The pane must be able to scroll far enough, so the following chunk is rendered too.
  const chunkIndex = Math.floor(index / FILE_CHUNK_SIZE);
  state.mountedKeys
    .add(`files ${chunkIndex}`)
    .add(`files ${chunkIndex + 1}`)
    .add(`body ${index}`);
  state.currentIndex = index;
  if (NARROW_SCREEN.matches) state.isTreeToggled = false;
  renderPage();
  const section = document.getElementById(`file-${index}`);
  section?.scrollIntoView();
  state.requestedScrollTop = section?.closest(".files")?.scrollTop;
  section?.querySelector("button")?.focus({ preventScroll: true });
}
