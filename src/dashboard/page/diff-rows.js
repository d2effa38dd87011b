// The lines of one file's diff, unified or side by side.

"use strict";

const CONTEXT_LINE_COUNT = 3;
const EXPANSION_LINE_COUNT = 20;
const ROW_CHUNK_SIZE = 100;
const ROW_HEIGHT = 20;
/** The rest of a longer line is shown on request, because minified code would fill the screen. */
const MAX_LINE_LENGTH = 2000;
/** A click starts a comment only if no second click has selected a word within this time. */
const DOUBLE_CLICK_DELAY_MS = 220;
/** Control characters and those that reorder or hide text. They could make code look different from what runs. */
const INVISIBLE_CHARACTER = /((?![\t\u200c\u200d])[\p{Cc}\p{Cf}\u2028\u2029])/u;

/** @param {string} text */
function renderVisibleText(text) {
  return text.split(INVISIBLE_CHARACTER).map((part, index) => {
    if (index % 2 === 0) return part;
    const codePoint = part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
    return h("span.invisible", {}, part === "\r" ? "CR" : `U+${codePoint}`);
  });
}

/**
 * Lists every line of the file as a row. A changed row has one side, or in the split layout possibly both.
 * @param {FileDiff} content
 * @param {boolean} isSplit
 */
function buildRows({ lines, hunks, old_lacks_final_newline, new_lacks_final_newline }, isSplit) {
  /** @type {DiffRow[]} */
  const rows = [];
  let oldIndex = 0;
  let newIndex = 0;
  /** @param {number} endIndex */
  const addUnchangedRows = (endIndex) => {
    while (newIndex < endIndex) {
      const text = lines[newIndex] ?? "";
      rows.push({ old: { index: oldIndex++, text }, new: { index: newIndex++, text }, commentLine: newIndex });
    }
  };
  for (const hunk of hunks) {
    addUnchangedRows(hunk.new_start);
    /** @type {DiffLine[]} */
    const removed = hunk.removed_lines.map((text, offset) => ({
      index: oldIndex++,
      text,
      words: hunk.removed_words[offset],
    }));
    /** @type {DiffLine[]} */
    const added = lines
      .slice(newIndex, newIndex + hunk.added_count)
      .map((text, offset) => ({ index: newIndex++, text: text ?? "", words: hunk.added_words[offset] }));
    // The carriage return of a CRLF is shown only where line endings have changed.
    const changedLines = [...removed, ...added];
    if (new Set(changedLines.map((line) => line.text.endsWith("\r"))).size > 1) {
      for (const line of changedLines) line.showsReturn = true;
    }
    if (newIndex === lines.length) {
      Object.assign(removed.at(-1) ?? {}, { lacksNewline: old_lacks_final_newline });
      Object.assign(added.at(-1) ?? {}, { lacksNewline: new_lacks_final_newline });
    }
    const addedOffset = isSplit ? 0 : removed.length;
    for (let offset = 0; offset < Math.max(removed.length, addedOffset + added.length); offset++) {
      const addedLine = added[offset - addedOffset];
      // A comment is on a line of the new version, so a removed line takes the one that follows it there.
      const commentLine = Math.min((addedLine?.index ?? hunk.new_start) + 1, lines.length);
      rows.push({ old: removed[offset], new: addedLine, commentLine, isChanged: true, startsHunk: offset === 0 });
    }
  }
  addUnchangedRows(lines.length);
  return rows;
}

/**
 * Groups the visible rows and the gaps between them into chunks. A row's chunk depends only on its position.
 * @param {DiffRow[]} rows
 * @param {Set<number>} expandedRows The indexes in the new version of the lines that were revealed.
 */
function groupVisibleRows(rows, expandedRows) {
  const isVisible = new Uint8Array(rows.length);
  for (const [position, row] of rows.entries()) {
    if (row.isChanged) isVisible.fill(1, Math.max(0, position - CONTEXT_LINE_COUNT), position + CONTEXT_LINE_COUNT + 1);
    else if (expandedRows.has(row.commentLine - 1)) isVisible[position] = 1;
  }
  // A gap takes about as much space as two lines, so one of at most that many is not worth a click.
  for (let position = isVisible.indexOf(0); position >= 0 && !IS_EXPORTED;) {
    const visiblePosition = isVisible.indexOf(1, position);
    const end = visiblePosition < 0 ? rows.length : visiblePosition;
    if (end - position <= 2) isVisible.fill(1, position, end);
    position = isVisible.indexOf(0, end);
  }
  /** @type {Map<number, (DiffRow | DiffGap)[]>} */
  const chunks = new Map();
  /** @type {DiffGap | undefined} */
  let gap;
  for (const [position, row] of rows.entries()) {
    const chunkIndex = Math.floor(position / ROW_CHUNK_SIZE);
    if (isVisible[position]) gap = undefined;
    if (!gap) {
      if (!isVisible[position]) gap = { start: row.commentLine - 1, end: 0, heading: "" };
      if (!chunks.has(chunkIndex)) chunks.set(chunkIndex, []);
      chunks.get(chunkIndex)?.push(gap ?? row);
    }
    if (gap) {
      gap.end = row.commentLine;
      // Git's rule for the heading of a hunk.
      if (/^[A-Za-z_$]/.test(row.new?.text ?? "")) gap.heading = row.new?.text.slice(0, 80) ?? "";
    }
  }
  return chunks;
}

/**
 * Renders a line's text, split wherever its syntax class changes or a changed word starts or ends.
 * @param {DiffLine} line
 * @param {SyntaxSpan[]} spans
 * @param {number} maxLength
 */
function renderCodeText({ text, words = [], showsReturn }, spans, maxLength) {
  const hidesReturn = text.endsWith("\r") && !showsReturn;
  const length = Math.min(text.length - Number(hidesReturn), maxLength);
  /** @type {Child[]} */
  const parts = [];
  let spanIndex = 0;
  let wordIndex = 0;
  for (let start = 0; start < length;) {
    const [spanEnd, syntaxClass] = spans[spanIndex] ?? [length, ""];
    const [wordStart, wordEnd] = words[wordIndex] ?? [length, length];
    const isMarked = wordStart <= start;
    const end = Math.min(length, spanEnd, isMarked ? wordEnd : wordStart);
    const visibleText = renderVisibleText(text.slice(start, end));
    const selector = `${isMarked ? "mark" : "span"}${syntaxClass && `.syntax-${syntaxClass}`}`;
    parts.push(selector === "span" ? visibleText : h(selector, {}, visibleText));
    if (end === spanEnd) spanIndex++;
    if (end === wordEnd) wordIndex++;
    start = end;
  }
  return parts;
}

/**
 * @param {FileView} view
 * @param {DiffRow} row
 * @param {"old" | "new"} side
 */
function renderCode({ state, highlight }, row, side) {
  const line = row[side];
  if (!line) return h(`span.code.${side}.absent`);
  // The old version is highlighted only up to its last removed line.
  const spans = row.isChanged && side === "old" ? highlight?.old[line.index] : highlight?.new[row.new?.index ?? -1];
  const isTruncated = line.text.length > MAX_LINE_LENGTH && !state.showsLongLines;
  const showLongLines = () => {
    state.showsLongLines = true;
    renderPage();
  };
  return h(
    `${row.isChanged ? { old: "del", new: "ins" }[side] : "span"}.code.${side}`,
    {},
    renderCodeText(line, spans ?? [], isTruncated ? MAX_LINE_LENGTH : Infinity),
    isTruncated &&
      h(
        "button.link",
        { type: "button", onclick: showLongLines },
        ` Show ${formatCount(line.text.length - MAX_LINE_LENGTH, "more character")}`,
      ),
    line.lacksNewline && h("span.invisible", {}, "no newline at end of file"),
  );
}

/**
 * @param {FileView} view
 * @param {DiffRow} row
 */
function renderRow(view, row) {
  const { review, file } = view;
  const lineNumber = row.commentLine;
  /** @param {boolean} isOldSide */
  const commentOnRow = (isOldSide) => {
    const quotation =
      row.isChanged && isOldSide && row.old ? `About the removed line:\n> ${row.old.text.trim()}\n\n` : "";
    startComment(review, file.path, lineNumber, quotation);
  };
  /** @param {MouseEvent} event */
  const handleClick = (event) => {
    const target = /** @type {Element} */ (event.target);
    if (target.closest(".link")) return;
    const isOldSide = !row.new || target.closest(".old") !== null;
    if (!target.closest(".code")) commentOnRow(isOldSide);
    else if (event.detail === 1)
      setTimeout(() => getSelection()?.isCollapsed && commentOnRow(isOldSide), DOUBLE_CLICK_DELAY_MS);
  };
  const isCommentable = review.canComment && file.new !== null;
  const commentButton = h("button.add-comment", {
    type: "button",
    tabindex: -1,
    "aria-label": row.new ? `Comment on line ${lineNumber}` : `Comment on removed line ${(row.old?.index ?? 0) + 1}`,
    "data-focus": row.new && `open ${formatCommentKey(review, file.path, lineNumber)}`,
  });
  /** @param {"old" | "new"} side */
  const renderNumber = (side) => h(`span.number.${side}`, { "data-number": row[side] && row[side].index + 1 });
  const cells = view.isSplit
    ? [renderNumber("old"), renderCode(view, row, "old"), renderNumber("new"), renderCode(view, row, "new")]
    : [renderNumber("old"), renderNumber("new"), renderCode(view, row, row.new ? "new" : "old")];
  const attributes = {
    key: `${row.old?.index} ${row.new?.index}`,
    "data-change": row.isChanged && `${row.old ? "removed" : ""} ${row.new ? "added" : ""}`,
    "data-starts-hunk": row.startsHunk,
    onclick: isCommentable && handleClick,
  };
  return [
    h("div.diff-row", attributes, cells, isCommentable && commentButton),
    row.new && renderLineThreads(view, lineNumber),
  ];
}

/**
 * @param {FileView} view
 * @param {DiffGap} gap
 */
function renderGap({ state, content, index }, { start, end, heading }) {
  /**
   * @param {number} firstIndex
   * @param {number} endIndex
   * @param {string} focusKey The button keeps the focus, although its row is replaced.
   */
  const expandLines = (firstIndex, endIndex, focusKey) => ({
    "data-focus": `${focusKey} ${index}`,
    onclick: (/** @type {Event} */ event) => {
      const pane = /** @type {Element} */ (event.currentTarget).closest(".files");
      for (let lineIndex = firstIndex; lineIndex < endIndex; lineIndex++) state.expandedRows.add(lineIndex);
      renderPage();
      if (document.activeElement === document.body && pane instanceof HTMLElement) pane.focus({ preventScroll: true });
    },
  });
  const isLong = end - start > EXPANSION_LINE_COUNT;
  const isLast = end === content.lines.length;
  const label = formatCount(end - start, "unchanged line");
  const controls = [
    isLong &&
      start > 0 &&
      renderIconButton(
        "down",
        "Show more lines below",
        expandLines(start, start + EXPANSION_LINE_COUNT, `down ${end}`),
      ),
    isLong &&
      !isLast &&
      renderIconButton("up", "Show more lines above", expandLines(end - EXPANSION_LINE_COUNT, end, `up ${start}`)),
    h("button.link", { type: "button", ...expandLines(start, end, `all ${start}`) }, `Show ${label}`),
  ];
  return h("div.gap", { key: start }, IS_EXPORTED ? label : controls, !isLast && h("code", {}, heading));
}

/** @param {FileView} view */
function renderLines(view) {
  const { state, content, isSplit, review } = view;
  // A line stays visible after its form is closed.
  for (const line of view.discussedLines) {
    if (line > 0 && content.lines[line - 1] !== null) state.expandedRows.add(line - 1);
  }
  const layoutKey = `${isSplit} ${state.expandedRows.size}`;
  if (state.layout?.key !== layoutKey) {
    state.layout = { key: layoutKey, chunks: groupVisibleRows(buildRows(content, isSplit), state.expandedRows) };
  }
  const chunks = [...state.layout.chunks].map(([chunkIndex, items], position) => {
    const isDiscussed =
      view.discussedLines.size > 0 &&
      items.some((item) => "commentLine" in item && view.discussedLines.has(item.commentLine));
    const options = {
      key: String(chunkIndex),
      mountedKeys: state.mountedChunks,
      height: items.length * ROW_HEIGHT,
      isEager: position === 0 || isDiscussed || review.isSmall,
      // Only a chunk with a thread or a form depends on more than its lines.
      dependencies: isDiscussed ? undefined : [items, view.highlight, review.canComment, state.showsLongLines],
    };
    return renderLazily(options, () =>
      items.map((item) => ("commentLine" in item ? renderRow(view, item) : renderGap(view, item))),
    );
  });
  /** @param {PointerEvent} event A selection stays on the side where it starts. */
  const restrictSelection = ({ target, currentTarget }) => {
    const side = /** @type {Element} */ (target).closest(".old") ? "old" : "new";
    /** @type {Element} */ (currentTarget).setAttribute("data-selected-side", side);
  };
  return h(isSplit ? "div.lines.split" : "div.lines.unified", { onpointerdown: restrictSelection }, chunks);
}
