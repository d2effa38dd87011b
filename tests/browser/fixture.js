// A real repository, its dashboard server and a browser. Run `cargo build` first; Chromium must be on PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";

import { chromium } from "playwright-core";

/** @import {ChildProcess} from "node:child_process" */
/** @import {BrowserContextOptions, Page} from "playwright-core" */

/** Markup that sets `window.ran` if a page parses it. */
export const HOSTILE_HTML = `<img src=x onerror="window.ran=1"> & </script><script>window.ran = 1</script><b>bold</b>`;
export const MISSION = "001-login";

const targetDirectory = process.env.CARGO_TARGET_DIR ?? path.join(import.meta.dirname, "../../target");

function findChromium() {
  const directories = (process.env.PATH ?? "").split(path.delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const executable = names
    .flatMap((name) => directories.map((directory) => path.join(directory, name)))
    .find(existsSync);
  assert.ok(executable, "Chromium is not on PATH");
  return executable;
}

const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/**
 * Returns the text of a Rust file whose line N is `let value_N = N;`, except for `replacements`.
 * @param {number} lineCount
 * @param {Record<number, string>} replacements By line number.
 */
export function generateSource(lineCount, replacements = {}) {
  const formatLine = (/** @type {number} */ line) => replacements[line] ?? `let value_${line} = ${line};`;
  return Array.from({ length: lineCount }, (_, index) => `${formatLine(index + 1)}\n`).join("");
}

/** A project whose mission has WP01, which owns `src/`, WP02, which owns `web/`, and WP03, which depends on both. */
export class TestProject {
  #home = mkdtempDisposableSync(path.join(tmpdir(), "kitty-browser-"));
  /** @type {ChildProcess[]} */
  #children = [];
  root = path.join(this.#home.path, "repo");
  env = {
    PATH: path.resolve(targetDirectory, "debug") + path.delimiter + process.env.PATH,
    HOME: this.#home.path,
    GIT_CONFIG_NOSYSTEM: "1",
  };

  /** @param {Record<string, string>} missionFiles They are added to the mission's directory, or replace its files. */
  constructor(missionFiles = {}) {
    this.writeFiles({ ".gitconfig": "[user]\nname = Rita\nemail = rita@example.com\n" }, this.#home.path);
    this.writeFiles({ "src/login.rs": generateSource(200) });
    this.runShell(
      "git init -q -b main && git add . && git commit -qm start && git kitty init && git kitty specify login",
    );
    const files = {
      "spec.md": "# Login\n\nUsers sign in.\n",
      "tasks/WP01.md": "---\ntitle: Sessions\nowned_files: [src/]\n---\nThe sessions.\n",
      "tasks/WP02.md": "---\ntitle: Form\nowned_files: [web/]\n---\nThe form.\n",
      "tasks/WP03.md": "---\ntitle: Docs\nowned_files: [docs/]\ndependencies: [WP01, WP02]\n---\nThe docs.\n",
      ...missionFiles,
    };
    this.writeFiles(files, path.join(this.root, "kitty-specs", MISSION));
    this.runShell("git kitty finalize");
  }

  async [Symbol.asyncDispose]() {
    for (const child of this.#children.filter((child) => child.exitCode === null && child.signalCode === null)) {
      child.kill("SIGCONT");
      child.kill();
      await once(child, "exit");
    }
    this.#home.remove();
  }

  /** @param {string} script */
  runShell(script, directory = this.root) {
    return execFileSync("sh", ["-c", script], { cwd: directory, env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  /** @param {string[]} args */
  runKitty(args, directory = this.root) {
    return JSON.parse(
      execFileSync("git-kitty", ["--json", ...args], { cwd: directory, env: this.env, encoding: "utf8" }),
    );
  }

  /**
   * Starts a process that ends with the project.
   * @param {string} program
   * @param {string[]} args
   */
  spawnProcess(program, args) {
    const child = spawn(program, args, { cwd: this.root, env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    this.#children.push(child);
    return child;
  }

  /** @param {Record<string, string>} files */
  writeFiles(files, directory = this.root) {
    for (const [file, content] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(directory, file)), { recursive: true });
      writeFileSync(path.join(directory, file), content);
    }
  }

  /**
   * Claims the package, and returns its worktree.
   * @param {string} code
   * @returns {string}
   */
  startPackage(code) {
    return this.runKitty(["implement", code, "--agent", "codex"]).workspace;
  }

  /**
   * Commits `files` in `workspace`, and submits its package.
   * @param {string} workspace
   * @param {Record<string, string>} files
   */
  submitFiles(workspace, files) {
    this.writeFiles(files, workspace);
    this.runShell("git add . && git commit -qm change && git kitty submit", workspace);
  }

  /** @param {string} code */
  getLane(code) {
    return this.runKitty(["status", "--mission", MISSION]).work_packages.find(
      (/** @type {any} */ card) => card.code === code,
    ).lane;
  }

  /** @param {string[]} args */
  async startServer(...args) {
    const child = this.spawnProcess("git-kitty-dashboard", ["--json", ...args]);
    const [line] = await once(createInterface(child.stdout), "line");
    const { url, review_url: reviewUrl, port } = JSON.parse(line);
    return { child, url, reviewUrl, port };
  }
}

/**
 * Opens `address` and runs `callback`. Asserts that the page throws no error, runs no injected script and makes no
 * cross-origin request.
 * @param {string} address
 * @param {(page: Page) => Promise<void>} callback
 * @param {BrowserContextOptions & {usesFakeClock?: boolean}} options
 */
export async function withPage(address, callback, { usesFakeClock, ...options } = {}) {
  await using context = await browser.newContext(options);
  const page = await context.newPage();
  /** @type {string[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => {
    // The tests make requests fail on purpose.
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      errors.push(message.text());
  });
  page.on("request", (request) => {
    const isSameOrigin = new URL(request.url()).origin === new URL(address).origin;
    if (!isSameOrigin && !request.isNavigationRequest()) errors.push(request.url());
  });
  if (usesFakeClock) await page.clock.install();
  await page.goto(address);
  try {
    await callback(page);
    assert.equal(await page.evaluate("window.ran"), undefined);
  } finally {
    assert.deepEqual(errors, []);
  }
}

/**
 * @param {Page} page
 * @param {string} name
 */
export function locateButton(page, name) {
  return page.getByRole("button", { name, exact: true });
}

/**
 * @param {Page} page
 * @param {string} text
 */
export function locateDiffRow(page, text) {
  return page.locator(".diff-row", { hasText: text });
}
