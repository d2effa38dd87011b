// The cache of the server's responses. Rendering reads it without waiting, and so works without a server.

"use strict";

/** Whether the responses are embedded in the page, as `--export` writes them. */
const IS_EXPORTED = document.getElementById("overview") !== null;
const AUTHORIZATION = `Bearer ${new URLSearchParams(location.search).get("token")}`;
/** A browser has six connections to a server, and slow highlighting must not take them all. */
const MAX_HIGHLIGHT_REQUEST_COUNT = 2;
/** A transcript can change many times a second, and has megabytes. */
const RUN_REFETCH_DELAY_MS = 150;

/**
 * The topic whose change outdates a resource. A diff has none: it stays as it is until the reader asks for a new one.
 * @type {Partial<Record<keyof ApiResponses, Topic>>}
 */
const RESOURCE_TOPICS = {
  overview: "board",
  inbox: "board",
  mission: "board",
  timeline: "board",
  document: "board",
  package: "board",
  check: "board",
  run: "run",
  transcript: "run",
};

/** @type {Map<string, CacheEntry>} */
const cachedResources = new Map();
let highlightRequestCount = 0;

/** An error response from the server, as opposed to a network failure. */
class ApiError extends Error {
  /** @param {Diagnostic} diagnostic */
  constructor(diagnostic) {
    super(diagnostic.message);
    this.diagnostic = diagnostic;
  }
}

/**
 * Returns the latest response, or `undefined` before the first one, and requests a new one if it is outdated.
 * @template {keyof ApiResponses} K
 * @param {K} endpoint
 * @param {(string | number)[]} segments The remaining path segments.
 * @returns {ApiResponses[K] | undefined}
 * @throws {ApiError}
 */
function readResource(endpoint, ...segments) {
  const path = [endpoint, ...segments].join("/");
  const entry = cachedResources.get(path) ?? { endpoint, isOutdated: true, isLoading: false };
  cachedResources.set(path, entry);
  // A response from before the stream of events is open could miss a change, and would have to be requested again.
  const canFetch = connectionState !== "connecting" && !entry.isLoading;
  if (IS_EXPORTED) entry.body ??= readEmbeddedResource(path);
  else if (entry.isOutdated && canFetch) void fetchResource(path, entry);
  if (entry.body?.error) throw new ApiError(entry.body.error);
  return entry.body;
}

/**
 * Like `readResource`, for a resource without which the view is still useful.
 * @template {keyof ApiResponses} K
 * @param {K} endpoint
 * @param {(string | number)[]} segments
 */
function readOptionalResource(endpoint, ...segments) {
  try {
    return readResource(endpoint, ...segments);
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}

/** @param {string} path */
function readEmbeddedResource(path) {
  const json = document.getElementById(path)?.textContent;
  const error = { code: "usage", message: "This is not part of the export.", hint: "" };
  return json ? JSON.parse(json) : { error };
}

/**
 * @param {string} path
 * @param {CacheEntry} entry
 */
async function fetchResource(path, entry) {
  const isHighlight = entry.endpoint === "highlight";
  if (isHighlight && highlightRequestCount >= MAX_HIGHLIGHT_REQUEST_COUNT) return;
  Object.assign(entry, { isOutdated: false, isLoading: true, hasFailed: false });
  highlightRequestCount += Number(isHighlight);
  try {
    const url = path.split("/").map(encodeURIComponent).join("/");
    const response = await fetch(url, { headers: { Authorization: AUTHORIZATION } });
    if (response.status === 403) throw new Error("another server has this port");
    const json = await response.text();
    // An unchanged response keeps its identity, so that what depends on it is not rendered again.
    if (json !== entry.json) Object.assign(entry, { body: JSON.parse(json), json });
    scheduleRender();
    if (RESOURCE_TOPICS[entry.endpoint] === "run") {
      await new Promise((resolve) => setTimeout(resolve, RUN_REFETCH_DELAY_MS));
    }
  } catch {
    // The previous response stays on the page, under the notice of `connection.js`.
    entry.hasFailed = true;
  }
  entry.isLoading = false;
  highlightRequestCount -= Number(isHighlight);
  if (entry.isOutdated) scheduleRender();
}

/**
 * Marks the resources of `topics`, and those that failed to load, as outdated. Only the visible ones are requested.
 * @param {Topic[]} topics
 */
function invalidateTopics(...topics) {
  for (const entry of cachedResources.values()) {
    entry.isOutdated ||= entry.hasFailed || topics.some((topic) => topic === RESOURCE_TOPICS[entry.endpoint]);
  }
  renderPage();
}

/**
 * @param {string} slug
 * @param {string} code
 */
function invalidateDiffs(slug, code) {
  for (const [path, entry] of cachedResources) entry.isOutdated ||= path.startsWith(`diff/${slug}/${code}/`);
}

function canWrite() {
  return readOptionalResource("session")?.can_write ?? false;
}

/**
 * Requests a write, and returns the command's result.
 * @param {Action} action
 * @returns {Promise<ActionResult>}
 * @throws {ApiError}
 */
async function sendAction(action) {
  const headers = { Authorization: AUTHORIZATION, "Content-Type": "application/json" };
  const body = await fetch("actions", { method: "POST", headers, body: JSON.stringify(action) })
    .then((response) => response.json())
    .catch(() => ({ error: { code: "io", message: "The server did not respond.", hint: "Your text is kept." } }));
  if (body.error) throw new ApiError(body.error);
  return body;
}
