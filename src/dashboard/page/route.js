// The URL fragment, `#/slug/view/code/tab`. With the view `inbox`, the package's panel is over the first page.

"use strict";

/** @returns {Route} */
function parseRoute() {
  const [, slug = "", view = "board", code = "", tab = "overview"] = location.hash.split("/").map((segment) => {
    try {
      return decodeURIComponent(segment) || undefined;
    } catch {
      return segment;
    }
  });
  return { slug, view: slug ? view : "inbox", code, tab };
}

/** @param {string[]} segments The fields of a route, in order. */
function formatRoute(...segments) {
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

/**
 * Returns the route that opens a package: at its changes if they wait for a verdict.
 * @param {string} slug
 * @param {string} view
 * @param {PackageView} card
 */
function formatPackageRoute(slug, view, card) {
  return formatRoute(slug, view, card.code, isAwaitingVerdict(card.lane) ? "changes" : "overview");
}

/** @param {Route} route */
function formatBackgroundRoute({ slug, view }) {
  return view === "inbox" ? formatRoute() : formatRoute(slug, view);
}
