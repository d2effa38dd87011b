// The stream of server-sent events, and the notice that the page is not live.

"use strict";

/** The server sends a heartbeat every three seconds. */
const HEARTBEAT_TIMEOUT_MS = 7000;

/** @type {Record<string, Diagnostic>} */
const CONNECTION_NOTICES = {
  stopped: {
    code: "io",
    message: "The server has stopped. This page is out of date.",
    hint: `Start it on this port, so that the new URL has your unsent text:\n  git kitty dashboard --port ${location.port}`,
  },
  suspended: {
    code: "timeout",
    message: "The server does not respond. This page may be out of date.",
    hint: "If it was suspended with Ctrl-Z, resume it in its terminal:\n  fg",
  },
  restarted: {
    code: "usage",
    message: "The server was restarted, and has new tokens. This page is out of date.",
    hint: "Open the URL that it printed.",
  },
};

/** @type {"connecting" | "live" | "stopped" | "suspended" | "restarted"} */
let connectionState = "connecting";
/** @type {EventSource | undefined} */
let eventSource;
/** @type {Revisions | undefined} */
let latestRevisions;
let heartbeatTimer = 0;

/** @param {typeof connectionState} state */
function setConnectionState(state) {
  clearTimeout(heartbeatTimer);
  if (state === "live" || state === "connecting") {
    heartbeatTimer = setTimeout(() => setConnectionState("suspended"), HEARTBEAT_TIMEOUT_MS);
  }
  if (state !== connectionState) scheduleRender();
  connectionState = state;
}

/** @param {MessageEvent<string>} event */
function applyRevisions(event) {
  /** @type {Revisions} */
  const revisions = JSON.parse(event.data);
  const topics = /** @type {const} */ (["board", "run"]).filter(
    (topic) => revisions[topic] !== latestRevisions?.[topic],
  );
  latestRevisions = revisions;
  setConnectionState("live");
  invalidateTopics(...topics);
}

function applyHeartbeat() {
  setConnectionState("live");
  // A supervisor that is killed changes no file.
  if (cachedResources.get(`run/${parseRoute().slug}`)?.body?.state) invalidateTopics("run");
}

/** Opens the stream, or in a hidden tab closes it: six open streams would leave the browser no connection. */
function updateConnection() {
  eventSource?.close();
  clearTimeout(heartbeatTimer);
  if (document.hidden) return;
  const source = new EventSource(`events${location.search}`);
  eventSource = source;
  if (connectionState === "live" || connectionState === "connecting") setConnectionState(connectionState);
  source.onopen = () => (latestRevisions = undefined);
  source.onmessage = applyRevisions;
  source.addEventListener("heartbeat", applyHeartbeat);
  // The browser retries after a network error, and gives up after a 403.
  source.onerror = () => setConnectionState(source.readyState === EventSource.CLOSED ? "restarted" : "stopped");
}

/** @returns {Diagnostic | undefined} */
function getConnectionNotice() {
  const watchError = latestRevisions?.watch_error;
  const watchNotice = watchError && { ...watchError, message: `Reload to see changes: ${watchError.message}` };
  return CONNECTION_NOTICES[connectionState] ?? watchNotice ?? undefined;
}
