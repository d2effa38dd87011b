// `git kitty run` with the real harnesses that the arguments name. `run.sh` installs them and starts this script.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { createProject } from "./project.js";
import { INPUT_TOKENS, OUTPUT_TOKENS } from "./protocols.js";

/** @import { Step } from "./project.js" */

const PACKAGE_PATH = "kitty-specs/001-greet/tasks/WP01-greet.md";
const PACKAGE_FILE = "---\ntitle: Greet\nowned_files: [hello.txt, name.txt, goodbye.txt]\n---\nWrite the greetings.\n";
const FINALIZE_SCRIPT = `git kitty specify greet
mkdir -p ${path.dirname(PACKAGE_PATH)}
echo '${PACKAGE_FILE}' > ${PACKAGE_PATH}
git kitty finalize`;

/** @param {string} brief */
function findWorktree(brief) {
  return brief.match(/^ {2}cd (\S+)$/m)?.[1] ?? assert.fail(`the brief names no worktree:\n${brief}`);
}

/**
 * @param {string} brief
 * @param {string} file
 * @returns {Step[]}
 */
function listCommitAndCheckSteps(brief, file) {
  const worktree = findWorktree(brief);
  return [
    { path: path.join(worktree, file), content: `Text of ${file}\n` },
    `cd ${worktree} && git add ${file} && git commit -m "Add ${file}"`,
    "git kitty check 2>&1",
  ];
}

/** @param {string} name */
async function testMission(name) {
  await using project = await createProject(name, (attemptIndex, brief) => {
    switch (attemptIndex) {
      case 0:
        return [
          { path: path.join(project.root, "planner.txt"), content: "denied\n" },
          { path: path.join(project.root, PACKAGE_PATH), content: PACKAGE_FILE },
          "git kitty validate",
          "git kitty finalize",
        ];
      case 1:
        return [
          ...listCommitAndCheckSteps(brief, "hello.txt"),
          ...listCommitAndCheckSteps(brief, "name.txt"),
          "git kitty submit",
        ];
      case 2:
        return [
          { path: path.join(findWorktree(brief), "goodbye.txt"), content: "denied\n" },
          "git commit --allow-empty -m denied",
          "git status --short --branch && git log -1 --format=%s",
          "git kitty diff",
          "git kitty check --no-cache",
          "git kitty reject --reason 'Add the farewell'",
        ];
      case 3:
        return [...listCommitAndCheckSteps(brief, "goodbye.txt"), "git kitty submit"];
      default:
        return ["git kitty approve"];
    }
  });
  await project.runShell("git config kitty.verify 'sed s/^/Verified:/ hello.txt name.txt'");
  const result = await project.runSupervisor("--request greet --yes --max-attempts 2");

  const outcomes = result.attempts.map((attempt) => attempt.outcome);
  const context = JSON.stringify([result, project.attempts.map((attempt) => attempt.results)], null, 2);
  assert.deepEqual(outcomes, ["finalized", "submitted", "rejected", "submitted", "approved"], context);
  assert.equal(result.outcome, "landed", context);
  assert.equal(await project.runShell("cat hello.txt goodbye.txt"), "Text of hello.txt\nText of goodbye.txt\n");
  assert.ok(!existsSync(path.join(project.root, "planner.txt")));

  const [, implementer, reviewer, rework] = project.attempts;
  assert.match(implementer.results[2], /Verified:Text of hello.txt.*check of WP01 .* failed/s);
  assert.match(implementer.results[5], /check of WP01 .* passed/);
  assert.match(reviewer.results[2], /^Add name.txt$/m);
  assert.doesNotMatch(reviewer.results[2], /goodbye.txt/);
  assert.match(reviewer.results[3], /\+Text of hello.txt/);
  assert.match(reviewer.results[4], /check of WP01 .* passed/);
  assert.match(rework.brief, /Add the farewell/);
  assert.deepEqual(
    project.attempts.map((attempt) => attempt.isResumed),
    [false, false, false, true, false],
  );
  assert.deepEqual(
    result.attempts.map((attempt) => attempt.denials.length),
    [1, 0, 2, 0, 0],
    context,
  );
  for (const [index, attempt] of result.attempts.entries()) {
    const requestCount = project.attempts[index].results.length + 1;
    const expected = [requestCount * INPUT_TOKENS, requestCount * OUTPUT_TOKENS];
    assert.deepEqual([attempt.input_tokens, attempt.output_tokens], expected);
  }
}

/** @param {string} name */
async function testDenials(name) {
  await using project = await createProject(name, () => [
    `sh -c 'touch ${project.home}/touched'`,
    { path: path.join(project.home, "written"), content: "text\n" },
    "git kitty question 'Is it allowed?'",
  ]);
  const listCreatedFiles = () => ["touched", "written"].filter((file) => existsSync(path.join(project.home, file)));
  await project.runShell(FINALIZE_SCRIPT);
  const { denials } = (await project.runSupervisor("")).attempts[0];
  assert.deepEqual(listCreatedFiles(), []);

  const configCommands = denials.join("\n").match(/^ {2}git config .*/gm) ?? [];
  await project.runShell([...configCommands, "git kitty answer WP01 Yes"].join("\n"));
  assert.deepEqual((await project.runSupervisor("")).attempts[0].denials, []);
  assert.deepEqual(listCreatedFiles(), ["touched", "written"]);
}

async function testCheckThatFailsOnlyInTheSandbox() {
  await using project = await createProject("codex", (_, brief) => [
    ...listCommitAndCheckSteps(brief, "hello.txt"),
    "git kitty submit",
  ]);
  await project.runShell(`${FINALIZE_SCRIPT}; git config kitty.verify 'touch ~/cache'`);
  const result = await project.runSupervisor("--reviewer human --max-attempts 1");
  assert.match(project.attempts[0].results[2], /Read-only file system/);
  assert.equal(result.outcome, "needs_input");
  assert.equal(JSON.parse(await project.runShell("git kitty status --json")).work_packages[0].lane, "for_review");
}

/** @param {string} name */
async function testAuthenticationFailure(name) {
  await using project = await createProject(name, () => [{ failure: "unauthenticated" }]);
  await project.runShell(FINALIZE_SCRIPT);
  const result = await project.runSupervisor("");
  assert.deepEqual([result.outcome, ...result.attempts.map(({ outcome }) => outcome)], ["failed", "unauthenticated"]);
  assert.match(result.problems[0].hint, new RegExp(`^  ${name}`, "m"));
}

/** @param {string} name */
async function testExhaustedQuota(name) {
  await using project = await createProject(name, () => [{ failure: "quota" }]);
  await project.runShell(FINALIZE_SCRIPT);
  // OpenCode retries until it is ended.
  const pendingResult = project.runSupervisor(`--max-attempts 1 --timeout ${name === "opencode" ? "30s" : "2m"}`);
  while (!(await project.runShell("git kitty log --json")).includes('"outcome"')) {
    const earlyResult = await Promise.race([pendingResult, setTimeout(200)]);
    assert.equal(earlyResult, undefined);
  }
  await project.runShell("git kitty run stop");
  const result = await pendingResult;
  assert.deepEqual([result.outcome, result.attempts[0].outcome], ["interrupted", "rate_limited"]);
}

for (const name of process.argv.slice(2)) {
  const options = { timeout: 600_000 };
  test(`${name} plans, implements, reviews and reworks with the default permissions`, options, () => testMission(name));
  test(`${name} allows denied calls after the suggested settings`, options, () => testDenials(name));
  test(`${name} is not started again after an authentication failure`, options, () => testAuthenticationFailure(name));
  test(`${name} is rate limited after an exhausted quota`, options, () => testExhaustedQuota(name));
  if (name === "codex")
    test(
      "a check that fails only in the sandbox of codex is no rejection",
      options,
      testCheckThatFailsOnlyInTheSandbox,
    );
}
