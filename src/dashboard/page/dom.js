// Descriptions of elements, and patching the document to match them. An element whose key is still present is kept,
// and with it its scroll position, selection, focus and input. Strings become text nodes, except an `html` attribute.

"use strict";

const SVG_TAGS = new Set(["svg", "path"]);
/** A placeholder is replaced when it is this close to the visible part of its scroll container. */
const PRELOAD_MARGIN = "1200px";

/** @type {WeakMap<Node, {key: string, description: ElementDescription | string}>} */
const patchedNodes = new WeakMap();
/** @type {Map<string, {left: number, top: number}>} By the value of `data-scroll`. */
const scrollPositions = new Map();
/** @type {WeakMap<Element, IntersectionObserver>} By scroll container. */
const placeholderObservers = new WeakMap();
/** @type {(() => void)[]} They run when the document is patched. */
const pendingEffects = [];

/**
 * Describes an element, in hyperscript style.
 * @param {string} selector A tag and its classes, as in `a.card.stale`.
 * @param {Attributes} attributes `undefined` and `false` omit an attribute.
 * @param {Child[]} children Falsy ones are omitted.
 * @returns {ElementDescription}
 */
function h(selector, attributes = {}, ...children) {
  return { selector, attributes, children };
}

/**
 * Describes a part of a long list. Until it is near the visible area, it is an empty element of its estimated height.
 * @param {LazyOptions} options
 * @param {() => Child} renderChildren It is skipped while `options.dependencies` are unchanged.
 * @returns {ElementDescription}
 */
function renderLazily({ key, mountedKeys, height, isEager, dependencies }, renderChildren) {
  if (isEager) mountedKeys.add(key);
  if (mountedKeys.has(key)) return { ...h("div", { key }), renderChildren, dependencies };
  return { ...h("div", { key, style: `height: ${height}px` }), onApproach: () => mountedKeys.add(key) };
}

/**
 * @template T
 * @param {T[]} items
 * @param {number} size
 */
function splitIntoChunks(items, size) {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

/**
 * Patches the children of `root`. If the focused element is replaced, its replacement gets the focus.
 * @param {HTMLElement} root
 * @param {Child} content
 */
function patchDocument(root, content) {
  const focused = document.activeElement;
  const followedPanes = [...root.querySelectorAll("[data-follows-end]")].filter(
    (pane) => isFollowingEnd(pane) && getSelection()?.isCollapsed,
  );
  patchChildren(root, content);
  for (const pane of followedPanes) pane.scrollTop = pane.scrollHeight;
  if (focused && focused !== document.activeElement) {
    const focusKey = focused.getAttribute("data-focus");
    const target = focused.isConnected ? focused : focusKey !== null && findByFocusKey(focusKey);
    if (target instanceof HTMLElement) target.focus({ preventScroll: true });
  }
  for (const runEffect of pendingEffects.splice(0)) runEffect();
}

/** @param {Element} pane A log stays at its end while it grows, unless the reader has scrolled up. */
function isFollowingEnd(pane) {
  return pane.hasAttribute("data-follows-end") && pane.scrollHeight - pane.scrollTop - pane.clientHeight < 4;
}

/** @param {string} focusKey */
function findByFocusKey(focusKey) {
  return document.querySelector(`[data-focus="${CSS.escape(focusKey)}"]`);
}

/**
 * Keys a child by its `key` attribute or else its selector, and by its position among the children with that name.
 * @param {Child} child
 * @param {Map<string, ElementDescription | string>} keyedChildren
 * @param {Map<string, number>} nameCounts
 */
function collectKeyedChildren(child, keyedChildren = new Map(), nameCounts = new Map()) {
  if (Array.isArray(child)) {
    for (const item of child) collectKeyedChildren(item, keyedChildren, nameCounts);
  } else if (child) {
    const name = typeof child === "string" ? "#text" : `${child.selector} ${child.attributes.key ?? ""}`;
    const count = nameCounts.get(name) ?? 0;
    nameCounts.set(name, count + 1);
    keyedChildren.set(`${count} ${name}`, child);
  }
  return keyedChildren;
}

/**
 * @param {Element} parent
 * @param {Child} content
 */
function patchChildren(parent, content) {
  const keyedChildren = collectKeyedChildren(content);
  /** @type {Map<string, ChildNode>} */
  const keptNodes = new Map();
  for (const node of [...parent.childNodes]) {
    const key = patchedNodes.get(node)?.key;
    if (key !== undefined && keyedChildren.has(key)) keptNodes.set(key, node);
    else node.remove();
  }
  let nextNode = parent.firstChild;
  for (const [key, description] of keyedChildren) {
    const node = keptNodes.get(key) ?? createNode(description);
    const previous = patchedNodes.get(node)?.description;
    patchedNodes.set(node, { key, description });
    if (typeof description !== "string") {
      patchElement(/** @type {Element} */ (node), description, /** @type {ElementDescription} */ (previous));
    } else if (description !== previous) {
      node.nodeValue = description;
    }
    if (node === nextNode) nextNode = node.nextSibling;
    else parent.insertBefore(node, nextNode);
  }
}

/** @param {ElementDescription | string} description */
function createNode(description) {
  if (typeof description === "string") return document.createTextNode("");
  const [tag = "div", ...classes] = description.selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length > 0) element.setAttribute("class", classes.join(" "));
  return element;
}

/**
 * @param {Element} element
 * @param {ElementDescription} description
 * @param {ElementDescription | undefined} previous
 */
function patchElement(element, description, previous) {
  const { attributes, children, renderChildren, dependencies, onApproach } = description;
  for (const name in previous?.attributes) {
    if (!(name in attributes)) setAttribute(element, name, undefined);
  }
  for (const name in attributes) {
    const isUserEditable = name === "value" || name === "checked";
    if (isUserEditable || attributes[name] !== previous?.attributes[name])
      setAttribute(element, name, attributes[name]);
  }
  if (onApproach && !previous?.onApproach) pendingEffects.push(() => observePlaceholder(element));
  const isUnchanged = dependencies?.every((value, index) => value === previous?.dependencies?.[index]);
  if (!isUnchanged && attributes.html === undefined) patchChildren(element, renderChildren?.() ?? children);
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {Attributes[string]} value
 */
function setAttribute(element, name, value) {
  if (name === "key") return;
  if (name === "html") {
    // The only code that parses a string as HTML. It is Markdown from the server, which escapes raw HTML.
    // eslint-disable-next-line no-restricted-properties
    element.innerHTML = String(value);
    for (const link of element.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
    for (const block of element.querySelectorAll("pre, table")) block.setAttribute("tabindex", "0");
    for (const checkbox of element.querySelectorAll("input")) checkbox.ariaLabel = checkbox.checked ? "Done" : "Open";
  } else if (name.startsWith("on") || name === "value" || name === "checked") {
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value ?? null);
  } else if (value === undefined || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, String(value));
    if (name === "data-scroll") pendingEffects.push(() => restoreScrollPosition(element, String(value)));
  }
}

/**
 * @param {Element} pane
 * @param {string} name
 */
function restoreScrollPosition(pane, name) {
  const defaultTop = pane.hasAttribute("data-follows-end") ? pane.scrollHeight : 0;
  pane.scrollTo(scrollPositions.get(name) ?? { left: 0, top: defaultTop });
}

/** @param {Event} event */
function saveScrollPosition({ target }) {
  if (!(target instanceof Element)) return;
  const name = target.getAttribute("data-scroll");
  if (name === null) return;
  if (isFollowingEnd(target)) scrollPositions.delete(name);
  else scrollPositions.set(name, { left: target.scrollLeft, top: target.scrollTop });
}

/** @param {Element} placeholder */
function observePlaceholder(placeholder) {
  const root = placeholder.closest("[data-scroll]");
  if (!root) return;
  const observer =
    placeholderObservers.get(root) ?? new IntersectionObserver(mountPlaceholders, { root, rootMargin: PRELOAD_MARGIN });
  placeholderObservers.set(root, observer);
  observer.observe(placeholder);
}

/** @type {IntersectionObserverCallback} */
function mountPlaceholders(entries, observer) {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    observer.unobserve(target);
    const description = patchedNodes.get(target)?.description;
    if (typeof description === "object") description.onApproach?.();
    scheduleRender();
  }
}

/** @param {Element | null | undefined} element */
function focusElement(element) {
  if (element instanceof HTMLElement) element.focus();
}

/** @param {Event} event An event of a text field. */
function getInputValue(event) {
  return /** @type {HTMLInputElement} */ (event.target).value;
}

/**
 * Adds `item` to `set`, or removes it if it is present.
 * @template T
 * @param {Set<T>} set
 * @param {T} item
 */
function toggleItem(set, item) {
  if (!set.delete(item)) set.add(item);
  renderPage();
}
