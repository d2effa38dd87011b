// The page's frame, and when it is rendered. Rendering is a function of the route and the cached responses.

"use strict";

/** Ages are shown in minutes. */
const CLOCK_TICK_MS = 60_000;
const LOGO_PATH =
  "M3 3l6 4h6l6-4v11a9 7.500 0 0 1-18 0zM8.500 12a1.500 1.500 0 1 0 .01 0zm7 0a1.500 1.500 0 1 0 .01 0z";
const THEME_PATH = "M12 3a9 9 0 1 0 .01 0zm0 2v14a7 7 0 0 0 0-14z";

let isRenderScheduled = false;
let previousRoute = parseRoute();
/** @type {Element | null} The element that had the focus when the panel opened. */
let panelOpener = null;

function toggleTheme() {
  const theme = preferences.get("theme");
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  setPreference("theme", isDark ? "light" : "dark");
}

/** @param {string} path */
function renderFilledIcon(path) {
  return h("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { "fill-rule": "evenodd", d: path }));
}

function renderTopBar() {
  const session = readOptionalResource("session");
  const liveText = { live: "Live", connecting: "" }[String(connectionState)] ?? "Disconnected";
  const status = session?.exported_at ? `As of ${formatLocalTime(session.exported_at)}` : liveText;
  const projectName = readOptionalResource("overview")?.project;
  return h(
    "header.top",
    {},
    h(
      "a.home",
      { href: formatRoute() },
      renderFilledIcon(LOGO_PATH),
      h("b", {}, "git kitty"),
      projectName && h("span.project", {}, projectName),
    ),
    h("span.live", { "data-state": connectionState }, status),
    session?.user && h("span.flag", {}, session.can_write ? formatActor(session.user) : "read-only"),
    h(
      "button.icon-button.wide-only",
      {
        type: "button",
        popovertarget: "shortcuts",
        "aria-label": "Keyboard shortcuts",
        title: "Keyboard shortcuts (?)",
      },
      "?",
    ),
    h(
      "button.icon-button",
      {
        type: "button",
        "aria-label": "Switch between light and dark",
        title: "Light or dark (t)",
        onclick: toggleTheme,
      },
      renderFilledIcon(THEME_PATH),
    ),
  );
}

/** Renders what stays above the panel: the outcome of the latest write, and the state of the connection. */
function renderNotices() {
  const notice = getConnectionNotice();
  const outcome =
    latestOutcome &&
    h(
      "div.outcome",
      {},
      h("div.line", {}, latestOutcome.text, renderIconButton("close", "Dismiss", { onclick: dismissOutcome })),
      latestOutcome.warnings.map(renderDiagnostic),
    );
  return h(
    "div.notices",
    {},
    h("div", { role: "status" }, outcome),
    h("div", { role: "alert", id: "notice" }, notice && renderDiagnostic(notice)),
  );
}

/** @param {Route} route */
function formatTitle({ slug, view, code }) {
  const report = slug ? readOptionalResource("mission", slug) : undefined;
  const card = report?.work_packages.find((card) => card.code === code);
  if (card) return `${code} ${card.title}`;
  if (report && view !== "inbox") return `${formatProgress(report)} ${report.mission.name}`;
  return readOptionalResource("overview")?.project ?? "Inbox";
}

function renderPage() {
  const route = parseRoute();
  const isHome = route.view === "inbox";
  const previousCards = route.code || route.slug !== previousRoute.slug ? [] : measureCards();
  currentReview = undefined;
  // The browser sends requests in this order, so the view in front comes first.
  const panel = route.code && renderPackagePanel(route);
  const mainAttributes = { id: "main", tabindex: -1, "data-scroll": isHome ? "home" : `${route.slug} ${route.view}` };
  const content = h(
    "div",
    { key: isHome ? "" : route.slug },
    catchApiError(() => (isHome ? renderHomePage() : renderMissionPage(route))),
  );
  const frame = h(
    "div.frame",
    { inert: route.code !== "", "data-home": isHome },
    h(
      "button.skip",
      { type: "button", onclick: () => focusElement(document.getElementById("main")) },
      "Skip to the content",
    ),
    renderTopBar(),
    renderSidebar(isHome ? "" : route.slug),
    h("main", mainAttributes, content),
  );
  document.documentElement.style.colorScheme = preferences.get("theme") ?? "";
  document.title = `${formatTitle(route)} · git kitty`;
  patchDocument(/** @type {HTMLElement} */ (document.getElementById("app")), [
    frame,
    panel,
    renderNotices(),
    renderShortcutHelp(),
  ]);
  animateMovedCards(previousCards);
}

function scheduleRender() {
  if (isRenderScheduled) return;
  isRenderScheduled = true;
  requestAnimationFrame(() => {
    isRenderScheduled = false;
    renderPage();
  });
}

function handleNavigation() {
  const route = parseRoute();
  const opensPackage = route.code !== "" && (route.code !== previousRoute.code || route.slug !== previousRoute.slug);
  if (opensPackage) invalidateDiffs(route.slug, route.code);
  if (!previousRoute.code) panelOpener = document.activeElement;
  renderPage();
  if (opensPackage) {
    focusElement(document.getElementById("package"));
  } else if (previousRoute.code && !route.code) {
    const fallback = findByFocusKey(`card ${previousRoute.code}`) ?? document.getElementById("main");
    focusElement(panelOpener?.isConnected && panelOpener !== document.body ? panelOpener : fallback);
  } else if (document.activeElement === document.body) {
    focusElement(document.getElementById(route.code ? "package" : "main"));
  }
  previousRoute = route;
}

/** Updates the ages. It sends a request only when a claim is due to become stale, which changes no file. */
function handleClockTick() {
  const staleAt = readOptionalResource("overview")?.next_stale_at;
  if (staleAt && Date.parse(staleAt) <= Date.now()) invalidateTopics("board");
  else renderPage();
}

addEventListener("hashchange", handleNavigation);
addEventListener("keydown", handleShortcut);
addEventListener("scroll", saveScrollPosition, { capture: true });
NARROW_SCREEN.addEventListener("change", renderPage);
setInterval(handleClockTick, CLOCK_TICK_MS);
renderPage();
focusElement(document.getElementById("package"));
if (!IS_EXPORTED) {
  document.addEventListener("visibilitychange", updateConnection);
  // Whether a mission can land also depends on the files of a checkout, which the server does not watch.
  addEventListener("focus", () => invalidateTopics("board"));
  updateConnection();
}
