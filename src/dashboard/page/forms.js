// The controls that write. A form has a key, under which its unsent text, its progress and its error are kept.

"use strict";

/** @type {Set<string>} */
const pendingForms = new Set();
/** @type {Map<string, Diagnostic>} */
const formErrors = new Map();
/** @type {Set<string>} The buttons that were pressed once, and wait for confirmation. */
const unconfirmedButtons = new Set();
/** @type {{text: string, warnings: Diagnostic[]} | undefined} The outcome of the latest write. */
let latestOutcome;

const OUTCOME_DISPLAY_MS = 4000;

/**
 * @param {string} text
 * @param {Diagnostic[]} warnings They stay until they are dismissed.
 */
function showOutcome(text, warnings) {
  const outcome = { text, warnings };
  latestOutcome = outcome;
  if (warnings.length === 0) setTimeout(() => latestOutcome === outcome && dismissOutcome(), OUTCOME_DISPLAY_MS);
}

function dismissOutcome() {
  latestOutcome = undefined;
  renderPage();
}

/** @param {ActionResult} result */
function listWarnings({ warnings = [], conflicts = [], workspace }) {
  if (conflicts.length === 0) return warnings;
  const message = `The merge has paused at conflicts in ${conflicts.join(", ")}`;
  const hint = `Resolve them in ${workspace}, then run\n  git kitty merge --resume`;
  return [{ code: "merge_conflict", message, hint }, ...warnings];
}

/**
 * Sends `action`, and returns whether it succeeded. After a failure the form keeps its text and shows the error.
 * @param {string} key
 * @param {Action} action
 * @param {string} successText
 */
async function submitForm(key, action, successText) {
  if (pendingForms.has(key)) return false;
  pendingForms.add(key);
  formErrors.delete(key);
  renderPage();
  try {
    const result = await sendAction(action);
    drafts.set(key, undefined);
    showOutcome(result.conflicts?.length ? "Nothing has landed yet" : successText, listWarnings(result));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    formErrors.set(key, error.diagnostic);
  }
  pendingForms.delete(key);
  unconfirmedButtons.delete(key);
  invalidateTopics("board", "run");
  return !formErrors.has(key);
}

/**
 * Shows the form `key`, with `initialText` unless it has a draft, and moves the focus to it.
 * @param {string} key
 */
function openForm(key, initialText = "") {
  drafts.set(key, drafts.get(key) || initialText);
  renderPage();
  focusElement(findByFocusKey(key));
}

/** @param {string} key */
function renderFormError(key) {
  const error = formErrors.get(key);
  return error && h("div.form-error", { role: "alert" }, renderDiagnostic(error));
}

/**
 * Renders a text field with buttons. Ctrl-Enter presses the button, if there is only one.
 * @param {TextForm} form
 */
function renderTextForm({ key, label, placeholder = label, buttons, onClose }) {
  const isPending = pendingForms.has(key);
  /** @param {TextForm["buttons"][number]} button */
  const submitText = async ({ buildAction, successText }) => {
    if (await submitForm(key, buildAction(drafts.get(key) ?? ""), successText)) onClose?.();
  };
  const discardForm = () => {
    drafts.set(key, undefined);
    formErrors.delete(key);
    renderPage();
    onClose?.();
  };
  /** @param {KeyboardEvent} event */
  const handleKey = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && buttons[0] && !buttons[1]) {
      void submitText(buttons[0]);
    } else if (event.key === "Escape" && onClose) {
      // Escape never discards text.
      event.stopPropagation();
      if (drafts.get(key)?.trim()) onClose();
      else discardForm();
    }
  };
  const field = h("textarea", {
    "aria-label": label,
    "data-focus": key,
    placeholder,
    dir: "auto",
    readonly: isPending,
    value: drafts.get(key) ?? "",
    oninput: (/** @type {Event} */ event) => drafts.set(key, getInputValue(event)),
  });
  const submitButtons = buttons.map((button) =>
    h(
      `button.button.${button.style}`,
      { type: "button", "aria-disabled": isPending, onclick: () => submitText(button) },
      button.label,
    ),
  );
  return h(
    "div.form",
    { key, onkeydown: handleKey },
    field,
    renderFormError(key),
    h(
      "div.buttons",
      {},
      submitButtons,
      onClose && h("button.button", { type: "button", onclick: discardForm }, "Cancel"),
    ),
  );
}

/**
 * Renders a button that sends `action` when it is pressed a second time. The caller renders the error of `key`.
 * @param {string} key
 * @param {{label: string, confirmation: string, style: string, successText: string}} options
 * @param {Action} action
 */
function renderConfirmedButton(key, { label, confirmation, style, successText }, action) {
  const isUnconfirmed = unconfirmedButtons.has(key);
  const isPending = pendingForms.has(key);
  const attributes = {
    type: "button",
    "data-style": isUnconfirmed && style,
    "aria-disabled": isPending,
    // The second click of a double click confirms nothing.
    onclick: (/** @type {MouseEvent} */ { detail: clickCount }) =>
      isUnconfirmed ? clickCount < 2 && submitForm(key, action, successText) : toggleItem(unconfirmedButtons, key),
    onblur: () => unconfirmedButtons.delete(key) && scheduleRender(),
  };
  return canWrite() && h("button.button", attributes, isPending ? "Working…" : isUnconfirmed ? confirmation : label);
}

/**
 * Renders the form that answers the open questions of a package, or without `code` those of a mission's planner.
 * @param {string} slug
 * @param {string | undefined} code
 * @param {string} location Distinguishes two forms for the same questions.
 */
function renderAnswerForm(slug, code, location) {
  /** @type {TextForm["buttons"][number]} */
  const button = {
    label: "Answer",
    style: "primary",
    successText: "Answered",
    buildAction: (text) => ({ mission: slug, package: code, operation: { name: "answer", text } }),
  };
  return (
    canWrite() && renderTextForm({ key: `answer/${slug}/${code}/${location}`, label: "Your answer", buttons: [button] })
  );
}
