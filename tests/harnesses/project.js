// A temporary project and home directory, in which one harness uses the mock model.

import { execFile } from "node:child_process";
import { mkdirSync, mkdtempDisposableSync, realpathSync, writeFileSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";

import { HARNESSES } from "./harnesses.js";
import { startMockModel } from "./mock-model.js";

/**
 * @import { Completion, Failure, Turn } from "./protocols.js"
 *
 * @typedef {string | { path: string, content: string } | { failure: Failure }} Step
 * A shell command, a file to write, or an API error.
 *
 * @typedef {object} Attempt What the model saw of one attempt.
 * @property {string} brief
 * @property {boolean} isResumed
 * @property {string[]} results The result of each step.
 */

const BRIEF_PATTERN = /^# (Plan this request|Implement WP|Review WP)/m;
const targetDirectory = process.env.CARGO_TARGET_DIR ?? path.join(import.meta.dirname, "../../target");

/** @param {Turn} turn */
function isBrief(turn) {
  return turn.role === "user" && BRIEF_PATTERN.test(turn.text);
}

/**
 * Creates the project. The model performs the steps that `listSteps` returns for each attempt, in order.
 *
 * @param {string} name The harness.
 * @param {(attemptIndex: number, brief: string) => Step[]} listSteps
 */
export async function createProject(name, listSteps) {
  const harness = HARNESSES[name];
  /** @type {Attempt[]} */
  const attempts = [];

  /**
   * @param {Turn[]} turns
   * @returns {Completion | { failure: Failure }}
   */
  function chooseResponse(turns) {
    const briefIndex = turns.findLastIndex(isBrief);
    const brief = turns[briefIndex].text;
    const results = turns.slice(briefIndex).flatMap(({ role, text }) => (role === "tool" ? [text] : []));
    // Each later request of an attempt has more results. A retry repeats the first one.
    if (results.length === 0 && attempts.at(-1)?.results.length !== 0) {
      attempts.push({ brief, isResumed: turns.findIndex(isBrief) < briefIndex, results });
    }
    attempts[attempts.length - 1].results = results;
    const step = listSteps(attempts.length - 1, brief).at(results.length);
    if (step === undefined) return { text: "Done." };
    if (typeof step === "string") return harness.buildShellCall(step);
    return "failure" in step ? step : harness.buildWriteCall(step.path, step.content);
  }

  const resources = new AsyncDisposableStack();
  // Codex's sandbox allows writes to all of /tmp.
  const directory = realpathSync(resources.use(mkdtempDisposableSync("/var/tmp/kitty-harness-")).path);
  const { url } = resources.use(await startMockModel(chooseResponse));
  const home = path.join(directory, "home");
  const root = path.join(directory, "repo");
  const gitConfig = "[user]\nname = Test\nemail = test@example.com\n";
  for (const [file, content] of Object.entries({ ".gitconfig": gitConfig, ...harness.buildHomeFiles(url) })) {
    mkdirSync(path.dirname(path.join(home, file)), { recursive: true });
    writeFileSync(path.join(home, file), content);
  }
  const env = {
    PATH: path.resolve(targetDirectory, "debug") + path.delimiter + process.env.PATH,
    HOME: home,
    GIT_CONFIG_NOSYSTEM: "1",
    ...harness.buildEnvironment(url),
  };

  /** @param {string} script */
  async function runShell(script) {
    return (await promisify(execFile)("sh", ["-ec", script], { cwd: root, env })).stdout;
  }

  /**
   * Runs `git kitty run` with the harness, which is also the default of the other roles, and returns its JSON result, also after a failure.
   *
   * @param {string} options
   * @returns {Promise<{ outcome: string, attempts: any[], problems: { hint: string }[] }>}
   */
  async function runSupervisor(options) {
    return JSON.parse(await runShell(`git kitty run --json --implementer ${harness.runner} ${options} || true`));
  }

  mkdirSync(root);
  await runShell(`git init -q -b main; git commit -q --allow-empty -m Start; git kitty init --agents ${name}`);
  return { home, root, attempts, runShell, runSupervisor, [Symbol.asyncDispose]: () => resources.disposeAsync() };
}
