// The dependency graph, as a layered layout: each package is to the right of all its dependencies.

"use strict";

const NODE = { width: 208, height: 84, columnGap: 64, rowGap: 16 };
const GRAPH_PADDING = 28;
const ZOOM = { minimum: 0.15, maximum: 2, step: 1.25, minimumDefault: 0.7 };

/** @type {Map<string, number>} By mission slug. */
const graphZooms = new Map();

/**
 * A package, or a dummy node (without `card`) that routes an edge through an intermediate column.
 * @typedef {{card?: PackageView, predecessors: LayoutNode[], column: number, y: number, height: number}} LayoutNode
 */

/**
 * Assigns each package a column by topological sort. A package in a cycle, which only an invalid plan has, keeps the
 * column that it had when the sort stopped.
 * @param {PackageView[]} cards
 */
function assignColumns(cards) {
  const nodes = new Map(
    cards.map((card) => [
      card.code,
      { column: 0, inDegree: card.dependencies.length, dependents: /** @type {string[]} */ ([]) },
    ]),
  );
  for (const card of cards) {
    for (const code of card.dependencies) nodes.get(code)?.dependents.push(card.code);
  }
  const queue = [...nodes.values()].filter((node) => node.inDegree === 0);
  for (const node of queue) {
    for (const dependent of node.dependents.flatMap((code) => nodes.get(code) ?? [])) {
      dependent.column = Math.max(dependent.column, node.column + 1);
      if (--dependent.inDegree === 0) queue.push(dependent);
    }
  }
  return nodes;
}

/** @param {PackageView[]} cards */
function computeLayout(cards) {
  const assignments = assignColumns(cards);
  /** @type {LayoutNode[][]} */
  const columns = [];
  /** @type {Map<string, LayoutNode>} Keyed by package code and column. */
  const nodesByKey = new Map();
  /**
   * @param {string} code
   * @param {LayoutNode} node
   */
  const addNode = (code, node) => {
    (columns[node.column] ??= []).push(node);
    nodesByKey.set(`${code} ${node.column}`, node);
    return node;
  };
  const packageNodes = cards.map((card) =>
    addNode(card.code, {
      card,
      predecessors: [],
      column: assignments.get(card.code)?.column ?? 0,
      y: 0,
      height: NODE.height,
    }),
  );
  // All edges from one package share their dummy nodes, so long edges are bundled.
  for (const node of packageNodes) {
    for (const code of node.card?.dependencies ?? []) {
      let previous = nodesByKey.get(`${code} ${assignments.get(code)?.column}`);
      while (previous && previous.column < node.column - 1) {
        const column = previous.column + 1;
        previous =
          nodesByKey.get(`${code} ${column}`) ?? addNode(code, { predecessors: [previous], column, y: 0, height: 0 });
      }
      if (previous) node.predecessors.push(previous);
    }
  }
  // Position each node as close to the mean y of its predecessors as possible without overlap.
  for (const column of columns.filter(Boolean)) {
    const targets = column.map((node) => ({
      node,
      y: node.predecessors.reduce((sum, predecessor) => sum + predecessor.y, 0) / (node.predecessors.length || 1),
    }));
    targets.sort((a, b) => a.y - b.y);
    let nextFreeY = -Infinity;
    for (const { node, y } of targets) {
      node.y = Math.max(y, nextFreeY + node.height / 2);
      nextFreeY = node.y + node.height / 2 + NODE.rowGap;
    }
    const meanOffset = targets.reduce((sum, { node, y }) => sum + node.y - y, 0) / targets.length;
    for (const node of column) node.y -= meanOffset;
  }
  const nodes = columns.flat();
  const top = nodes.reduce((minimum, node) => Math.min(minimum, node.y - node.height / 2), Infinity);
  for (const node of nodes) node.y -= top;
  return nodes;
}

/** @param {LayoutNode} node */
function getNodeLeft(node) {
  return node.column * (NODE.width + NODE.columnGap);
}

/**
 * Whether the package of `node`, or the source package of a dummy node, is approved or done.
 * @param {LayoutNode} node
 */
function isDependencySatisfied(node) {
  let source = node;
  while (!source.card && source.predecessors[0]) source = source.predecessors[0];
  return ["approved", "done"].includes(source.card?.lane ?? "");
}

/**
 * Multiplies the zoom of the graph on screen by `factor`, and keeps the point under the pointer, or the center, fixed.
 * @param {number} factor
 * @param {MouseEvent} [pointer]
 */
function zoomGraph(factor, pointer) {
  const { slug } = parseRoute();
  const pane = document.querySelector(".graph");
  const canvas = pane?.firstElementChild;
  const oldZoom = graphZooms.get(slug);
  if (!pane || !canvas || !oldZoom) return;
  const paneRect = pane.getBoundingClientRect();
  const { x, y } = pointer ?? { x: paneRect.x + paneRect.width / 2, y: paneRect.y + paneRect.height / 2 };
  const oldRect = canvas.getBoundingClientRect();
  const zoom = Math.min(ZOOM.maximum, Math.max(ZOOM.minimum, oldZoom * factor));
  graphZooms.set(slug, zoom);
  renderPage();
  const newRect = canvas.getBoundingClientRect();
  const scale = zoom / oldZoom;
  pane.scrollBy(newRect.x + (x - oldRect.x) * scale - x, newRect.y + (y - oldRect.y) * scale - y);
}

function fitGraph() {
  const pane = document.querySelector(".graph");
  const rect = pane?.firstElementChild?.getBoundingClientRect();
  if (pane && rect) zoomGraph(Math.min(pane.clientWidth / rect.width, pane.clientHeight / rect.height) * 0.99);
}

/** @param {WheelEvent} event A pinch on a touchpad also has `ctrlKey`. */
function zoomGraphWithWheel(event) {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoomGraph(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150), event);
}

/** @param {PointerEvent} event A touch needs no handler, because it scrolls. */
function startGraphDrag(event) {
  const target = /** @type {Element} */ (event.target);
  if (event.pointerType !== "mouse" || target.closest("a")) return;
  /** @type {Element} */ (event.currentTarget).setPointerCapture(event.pointerId);
}

/** @param {PointerEvent} event */
function continueGraphDrag(event) {
  const pane = /** @type {Element} */ (event.currentTarget);
  if (pane.hasPointerCapture(event.pointerId)) pane.scrollBy(-event.movementX, -event.movementY);
}

/** @param {LayoutNode} node */
function renderIncomingEdges(node) {
  return node.predecessors.map((source) => {
    const startX = getNodeLeft(source) + NODE.width;
    const endX = getNodeLeft(node);
    const curve = `M${startX} ${source.y}C${startX + 32} ${source.y} ${endX - 40} ${node.y} ${endX - 8} ${node.y}`;
    // An edge ends in an arrowhead at a package, and continues straight through a dummy node.
    const ending = node.card ? "h7m-6-4l6 4l-6 4" : `h${NODE.width + 8}`;
    return h(isDependencySatisfied(source) ? "path.satisfied" : "path", { d: curve + ending });
  });
}

/** @param {MissionReport} report */
function renderGraph(report) {
  const { slug } = report.mission;
  const nodes = computeLayout(report.work_packages);
  const cards = nodes.map((node) => {
    const position = `left: ${getNodeLeft(node)}px; top: ${node.y - NODE.height / 2}px`;
    const style = `${position}; width: ${NODE.width}px; height: ${NODE.height}px`;
    return node.card && renderCard(report, node.card, "graph", style);
  });
  const width = nodes.reduce((maximum, node) => Math.max(maximum, getNodeLeft(node) + NODE.width), 0);
  const height = nodes.reduce((maximum, node) => Math.max(maximum, node.y + node.height / 2), 0);
  // At first a wide graph is scaled to fit, but stays legible.
  const availableWidth = (document.getElementById("main")?.clientWidth ?? innerWidth) - 68;
  const fittingZoom = availableWidth / (width + 2 * GRAPH_PADDING);
  const zoom = graphZooms.get(slug) ?? Math.min(1, Math.max(ZOOM.minimumDefault, fittingZoom));
  graphZooms.set(slug, zoom);
  const canvas = h(
    "div.canvas",
    { style: `width: ${width}px; height: ${height}px; border-width: ${GRAPH_PADDING}px; zoom: ${zoom}` },
    h("svg", { width, height, "aria-hidden": true }, nodes.map(renderIncomingEdges)),
    cards,
  );
  const controls = h(
    "div.switch.zoom",
    { role: "group", "aria-label": "Zoom" },
    h("button", { type: "button", "aria-label": "Zoom out", onclick: () => zoomGraph(1 / ZOOM.step) }, "−"),
    h("button", { type: "button", title: "Fit (0)", onclick: fitGraph }, "Fit"),
    h("button", { type: "button", "aria-label": "Zoom in", onclick: () => zoomGraph(ZOOM.step) }, "+"),
  );
  const handlers = { onwheel: zoomGraphWithWheel, onpointerdown: startGraphDrag, onpointermove: continueGraphDrag };
  return [
    h("div.graph-frame", {}, h("div.graph", { "data-scroll": `graph ${slug}`, ...handlers }, canvas), controls),
    h("p.metadata", {}, "An arrow turns green when its dependency is approved. Drag to pan; Ctrl and the wheel zoom."),
  ];
}
