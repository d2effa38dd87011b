// Review comments: their threads, and the form for a new one. Line 0 stands for the whole file.

"use strict";

/**
 * @param {Review} review
 * @returns {string} The start of the key of each comment form. The commit is no part of it, so a draft outlives it.
 */
function formatCommentKeyPrefix({ slug, code }) {
  return `comment/${slug}/${code}/`;
}

/**
 * @param {Review} review
 * @param {string} path
 * @param {number} line
 */
function formatCommentKey(review, path, line) {
  return `${formatCommentKeyPrefix(review)}${line}/${path}`;
}

/**
 * Lists the location of each open comment form.
 * @param {Review} review
 */
function listCommentDrafts(review) {
  const prefix = formatCommentKeyPrefix(review);
  return [...drafts.entries.keys()]
    .filter((key) => key.startsWith(prefix))
    .map((key) => {
      const [line, ...components] = key.slice(prefix.length).split("/");
      return { key, line: Number(line), path: components.join("/") };
    });
}

/**
 * Opens the form for a comment, and closes the empty ones.
 * @param {Review} review
 * @param {string} path
 * @param {number} line
 */
function startComment(review, path, line, initialText = "") {
  for (const { key } of listCommentDrafts(review)) {
    if (!drafts.get(key)) drafts.set(key, undefined);
  }
  openForm(formatCommentKey(review, path, line), initialText);
}

/**
 * @param {Review} review
 * @param {string} path
 * @param {number} line
 */
function renderCommentForm(review, path, line) {
  const { slug, code, diff } = review;
  const key = formatCommentKey(review, path, line);
  const form = renderTextForm({
    key,
    label: line ? `Comment on line ${line}` : "Comment on this file",
    buttons: [
      {
        label: "Comment",
        style: "primary",
        successText: "Comment added",
        buildAction: (text) => ({
          mission: slug,
          package: code,
          operation: { name: "comment", commit: diff.commit, path, line: line || null, text },
        }),
      },
    ],
    onClose: () => focusElement(findByFocusKey(`open ${key}`)),
  });
  return h("div.thread", { key }, form);
}

/**
 * Renders a comment with its replies.
 * @param {string} slug
 * @param {ReviewComment} comment
 * @param {Child} location Where the comment is, unless it is rendered at its line.
 */
function renderThread(slug, comment, location = null) {
  const key = `reply/${slug}/${comment.id}`;
  const label = comment.resolved ? "Reply" : "Resolve";
  /** @type {TextForm["buttons"][number]} */
  const button = {
    label,
    style: "primary",
    successText: comment.resolved ? "Reply added" : "Comment resolved",
    buildAction: (text) => ({ mission: slug, operation: { name: "resolve", id: comment.id, text } }),
  };
  const onClose = () => focusElement(findByFocusKey(`open ${key}`));
  const status = comment.resolved ? h("span.flag.success", {}, "resolved") : h("span.flag.warn", {}, "open");
  const opener = h(
    "button.link",
    { type: "button", "data-focus": `open ${key}`, onclick: () => openForm(key) },
    `${label}…`,
  );
  return h(
    "div.thread",
    { key: comment.id },
    location &&
      h(
        "div.thread-location",
        {},
        location,
        comment.code !== null && h("pre.verbatim", {}, renderVisibleText(comment.code)),
      ),
    renderMessage(comment, status, canWrite() && opener),
    comment.replies.map((reply) => renderMessage(reply, h("span.muted", {}, "replied"))),
    canWrite() &&
      drafts.get(key) !== undefined &&
      renderTextForm({ key, label: comment.resolved ? "Reply" : "Reply (optional)", buttons: [button], onClose }),
  );
}

/**
 * Renders a comment apart from its line, with the line as it was in the comment's commit.
 * @param {string} slug
 * @param {ReviewComment} comment
 */
function renderQuotedThread(slug, comment) {
  const { path, line, commit } = comment;
  const location = h(
    "div.line",
    {},
    h("code", {}, line ? `${path}:${line}` : path),
    h("small", {}, `in ${formatCommit(commit)}`),
  );
  return renderThread(slug, comment, location);
}
