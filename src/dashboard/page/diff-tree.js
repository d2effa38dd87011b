// The tree of a diff's files.

"use strict";

const TREE_CHUNK_SIZE = 60;
const TREE_ROW_HEIGHT = 28;

/** @param {FileSummary[]} files */
function buildFileTree(files) {
  /** @type {TreeNode} */
  const root = { children: new Map(), added_count: 0, removed_count: 0 };
  for (const [index, { path, added_count, removed_count }] of files.entries()) {
    let node = root;
    // A directory's name keeps its slash, because a deleted file can have the name of an added directory.
    for (const name of path.split(/(?<=\/)/)) {
      node.added_count += added_count;
      node.removed_count += removed_count;
      const child = node.children.get(name) ?? { children: new Map(), added_count: 0, removed_count: 0 };
      node.children.set(name, child);
      node = child;
    }
    Object.assign(node, { index, added_count, removed_count });
  }
  return root;
}

/**
 * Lists the visible rows below `directory`. A directory whose only entry is a directory shares its row with that.
 * @param {ReviewState} state
 * @param {TreeNode} directory
 * @param {TreeRow[]} rows
 */
function listTreeRows(state, directory, rows = [], prefix = "", depth = 0) {
  for (let [name, node] of directory.children) {
    for (;;) {
      const [onlyChild, otherChild] = node.children;
      if (!onlyChild || otherChild || onlyChild[1].index !== undefined) break;
      name += onlyChild[0];
      node = onlyChild[1];
    }
    const path = prefix + name;
    if (node.index === undefined) {
      const rowCount = rows.push({ name, path, node, depth });
      if (state.filter || !state.foldedDirectories.has(path)) listTreeRows(state, node, rows, path, depth + 1);
      if (state.filter && rows.length === rowCount) rows.pop();
    } else if (path.toLowerCase().includes(state.filter.toLowerCase())) {
      rows.push({ name, path, node, depth });
    }
  }
  return rows;
}

/**
 * @param {Review} review
 * @param {TreeRow} row
 */
function renderTreeRow(review, { name, path, node, depth }) {
  const { state, diff } = review;
  const { index = -1 } = node;
  const file = diff.files[index];
  const attributes = { key: path, type: "button", title: path, style: `--depth: ${depth}` };
  const label = h("span.name", {}, renderVisibleText(name));
  if (!file) {
    const isFolded = state.foldedDirectories.has(path);
    const foldAttributes = {
      "aria-expanded": String(!isFolded),
      onclick: () => toggleItem(state.foldedDirectories, path),
    };
    return h(
      "button.tree-row",
      { ...attributes, ...foldAttributes },
      renderIcon("chevron"),
      label,
      isFolded && renderDiffStat(node),
    );
  }
  const isCurrent = index === state.currentIndex;
  const isViewed = isFileViewed(review, file);
  const status = getFileStatus(file);
  const commentCount = review.commentsByPath.get(path)?.length ?? 0;
  return h(
    "button.tree-row",
    // The arrow keys reach the other files, so that Tab does not have to pass thousands.
    {
      ...attributes,
      tabindex: isCurrent ? 0 : -1,
      "aria-current": isCurrent,
      "data-viewed": isViewed,
      onclick: () => showFile(review, index),
    },
    isViewed ? renderIcon("tick") : h("span.status", { "data-status": status, role: "img", "aria-label": status }),
    label,
    commentCount > 0 && h("small.comment-count", {}, renderIcon("comment"), String(commentCount)),
    file.deferral !== "binary" && renderDiffStat(file),
  );
}

/** @param {Review} review */
function renderFileTree(review) {
  const { state, diff } = review;
  const rows = listTreeRows(state, state.tree);
  const chunks = splitIntoChunks(rows, TREE_CHUNK_SIZE).map((chunk, chunkIndex) => {
    const height = chunk.length * TREE_ROW_HEIGHT;
    const isEager = chunkIndex === 0 || chunk.some(({ node }) => node.index === state.currentIndex);
    return renderLazily({ key: `tree ${chunkIndex}`, mountedKeys: state.mountedKeys, height, isEager }, () =>
      chunk.map((row) => renderTreeRow(review, row)),
    );
  });
  /** @param {Event} event */
  const setFilter = (event) => {
    state.filter = getInputValue(event);
    renderPage();
  };
  return h(
    "nav.tree",
    { "aria-label": "Changed files" },
    h("input", {
      type: "search",
      placeholder: "Find a file",
      "aria-label": "Find a file",
      value: state.filter,
      oninput: setFilter,
    }),
    h(
      "div.tree-rows",
      { "data-scroll": `tree ${diff.base} ${diff.commit}` },
      rows.length > 0 ? chunks : renderEmptyState("No file matches."),
    ),
  );
}
