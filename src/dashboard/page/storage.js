// What the browser remembers: preferences, unsent text and the files that were marked as viewed.

"use strict";

const PREFERENCE_MAX_AGE_SECONDS = 365 * 86_400;

/** A map of strings in `localStorage`, or only in memory if the browser denies access to that. */
class StoredMap {
  /** @type {Map<string, string>} */
  entries = new Map();

  /** @param {string} name */
  constructor(name) {
    this.prefix = `git-kitty ${name} `;
    try {
      for (const [key, value] of Object.entries(localStorage)) {
        if (key.startsWith(this.prefix)) this.entries.set(key.slice(this.prefix.length), value);
      }
    } catch {
      // The map starts empty.
    }
  }

  /** @param {string} key */
  get(key) {
    return this.entries.get(key);
  }

  /**
   * @param {string} key
   * @param {string | undefined} value `undefined` deletes the entry.
   */
  set(key, value) {
    if (value === undefined) this.entries.delete(key);
    else this.entries.set(key, value);
    try {
      if (value === undefined) localStorage.removeItem(this.prefix + key);
      else localStorage.setItem(this.prefix + key, value);
    } catch {
      // The entry lasts until the page is closed.
    }
  }
}

const drafts = new StoredMap("draft");
/** The id of each file's blob at the time when it was marked. */
const viewedFiles = new StoredMap("viewed");
const preferences = new StoredMap("preference");

// Each start of the server has another port, and so another `localStorage`. Cookies are shared between ports.
for (const [, name = "", value] of document.cookie.matchAll(/\bgit-kitty-(\w+)=(\w+)/g)) preferences.set(name, value);

/**
 * @param {"theme" | "layout"} name
 * @param {string} value
 */
function setPreference(name, value) {
  preferences.set(name, value);
  document.cookie = `git-kitty-${name}=${value}; max-age=${PREFERENCE_MAX_AGE_SECONDS}; samesite=strict`;
  renderPage();
}
