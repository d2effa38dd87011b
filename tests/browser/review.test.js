// Reviewing a package in the page.

import assert from "node:assert/strict";
import { test } from "node:test";

import { MISSION, TestProject, generateSource, locateButton, locateDiffRow, withPage } from "./fixture.js";

const CHANGES_ROUTE = `#/${MISSION}/board/WP01/changes`;

test("comments go from the page to the implementer's brief, and replies come back", async () => {
  await using project = new TestProject();
  const workspace = project.startPackage("WP01");
  const firstVersion = generateSource(200, { 50: "let value_50 = token.unwrap();" });
  project.submitFiles(workspace, { "src/login.rs": firstVersion, "src/other.rs": "fn other() {}\n" });
  const commentText = "Do *not* unwrap:\n    the `token` may be $(missing)";
  await withPage((await project.startServer()).reviewUrl, async (page) => {
    await page
      .getByRole("region", { name: "Inbox" })
      .getByRole("link", { name: /^Sessions/ })
      .click();
    await locateDiffRow(page, "token.unwrap()").click();
    await page.getByLabel("Comment on line 50").and(page.locator("textarea")).fill(commentText);
    await locateButton(page, "Comment").click();
    assert.equal(await page.locator(".thread .verbatim").innerText(), commentText);
    await page.getByRole("group", { name: "src/other.rs" }).getByLabel("Viewed").check();
    await page.getByRole("group", { name: "src/login.rs" }).getByLabel("Viewed").check();
    await locateButton(page, "Review").click();
    await locateButton(page, "Reject").click();
    await page.getByText("Rejected WP01").waitFor();

    const { brief } = project.runKitty(["implement", "WP01", "--agent", "codex"]);
    for (const expected of ["src/login.rs:50", "token.unwrap()", ...commentText.split("\n")]) {
      assert.ok(brief.includes(expected), `the brief lacks ${expected}:\n${brief}`);
    }
    const [comment] = project.runKitty(["comment", "list", "WP01"]).comments;
    assert.equal(comment.author, "Rita");
    project.runKitty(["comment", "resolve", comment.id, "--reply", "It returns an error now"], workspace);
    project.submitFiles(workspace, { "src/login.rs": firstVersion.replace(".unwrap()", "?") });

    await page.getByText("A newer commit was submitted").waitFor();
    await locateButton(page, "Show it").click();
    await page.getByText("It returns an error now").waitFor();
    assert.ok(await page.getByText("1 of 2 viewed").isVisible(), "only the changed file loses its mark");
    await locateButton(page, "Since last review").click();
    await page.locator("del.code", { hasText: "token.unwrap()" }).waitFor();
    assert.equal(await page.locator(".file").count(), 1);
    await locateButton(page, "Review").click();
    await locateButton(page, "Approve").click();
    await page.getByText("Approved WP01").waitFor();
    assert.equal(project.getLane("WP01"), "approved");
  });
});

test("an approval of a superseded commit is refused", async () => {
  await using project = new TestProject();
  const workspace = project.startPackage("WP01");
  project.submitFiles(workspace, { "src/new.rs": "reviewed\n" });
  await withPage((await project.startServer()).reviewUrl + CHANGES_ROUTE, async (page) => {
    await locateDiffRow(page, "reviewed").waitFor();
    await locateButton(page, "Review").click();
    await page.getByLabel("Summary").fill("Looks good");
    project.submitFiles(workspace, { "src/new.rs": "unseen\n" });
    await page.getByText("A newer commit was submitted").waitFor();
    await locateButton(page, "Approve").click();
    await page.getByText("is submitted now").waitFor();
    assert.equal(project.getLane("WP01"), "for_review");
    assert.equal(await locateDiffRow(page, "unseen").count(), 0);
    assert.equal(await page.getByLabel("Summary").inputValue(), "Looks good");
  });
});

test("the diff has syntax and word highlighting, expandable context and a split layout", async () => {
  await using project = new TestProject();
  project.submitFiles(project.startPackage("WP01"), {
    "src/login.rs": generateSource(200, {
      100: "let value_100 = 101;",
      102: "let value_102 = 102;\r",
      103: "// \u202e",
    }),
  });
  await withPage((await project.startServer()).url + CHANGES_ROUTE, async (page) => {
    assert.equal(await page.locator("ins.code .syntax-keyword").first().innerText(), "let");
    assert.deepEqual(await page.locator("ins.code mark").allInnerTexts(), ["101", "CR"]);
    assert.deepEqual(await page.locator(".invisible").allInnerTexts(), ["CR", "U+202E"]);

    const listNewLineNumbers = () =>
      page.locator(".number.new[data-number]").evaluateAll((cells) => cells.map((cell) => cell.dataset.number));
    assert.equal((await listNewLineNumbers())[0], "97");
    await locateButton(page, "Show more lines above").click();
    assert.equal((await listNewLineNumbers())[0], "77");
    await locateButton(page, "Show 94 unchanged lines").click();
    assert.equal((await listNewLineNumbers()).at(-1), "200");

    await locateButton(page, "Split").click();
    const codeCells = locateDiffRow(page, "value_100").locator(".code");
    assert.deepEqual(await codeCells.allInnerTexts(), ["let value_100 = 100;", "let value_100 = 101;"]);
  });
});

test("a large diff renders only what is near the screen, and hides no file", async () => {
  await using project = new TestProject();
  const smallFiles = Array.from({ length: 300 }, (_, index) => [`src/z/${100 + index}.txt`, `text ${100 + index}\n`]);
  project.submitFiles(project.startPackage("WP01"), {
    "src/Cargo.lock": "locked\n",
    "src/big.txt": generateSource(5000),
    ...Object.fromEntries(smallFiles),
  });
  await withPage((await project.startServer()).url + CHANGES_ROUTE, async (page) => {
    await locateDiffRow(page, "text 100").waitFor();
    assert.match(await page.locator(".totals").innerText(), /302 files\s+\+5,301 −0/);
    assert.ok((await page.locator(".file").count()) < 100);
    await page.getByRole("group", { name: "src/Cargo.lock" }).getByText("Generated file.").waitFor();

    await page.getByRole("group", { name: "src/big.txt" }).getByText("Load diff").click();
    await locateDiffRow(page, "let value_1 =").waitFor();
    assert.ok((await page.locator(".diff-row").count()) < 1000);
    await page.locator(".files").evaluate((pane) => pane.scrollTo(0, 20 * 2500));
    await locateDiffRow(page, "let value_2500 =").waitFor();

    await page.keyboard.type("/399\n");
    await locateDiffRow(page, "text 399").waitFor();
  });
});

test("the inbox takes an answer, offers a merge only when it can land, and ignores the search", async () => {
  await using project = new TestProject();
  const workspace = project.startPackage("WP01");
  project.runKitty(["question", "Cookies or headers?"], workspace);
  await withPage((await project.startServer()).reviewUrl, async (page) => {
    const inbox = page.getByRole("region", { name: "Inbox" });
    await page.getByLabel("Find a mission").fill("nothing");
    await page.getByText("of 1 match “nothing”").waitFor();
    await inbox.getByRole("link", { name: /Cookies or headers\? login WP01/ }).waitFor();
    await inbox.getByLabel("Your answer").fill("Cookies");
    await locateButton(page, "Answer").click();
    await inbox.getByText("Nothing waits for you.").waitFor();
    assert.equal(project.getLane("WP01"), "in_progress");

    project.submitFiles(workspace, { "src/new.rs": "new\n" });
    project.runShell("git kitty approve WP01 && git kitty move WP03 --to canceled --reason unused");
    await inbox.getByText("Nothing waits for you.").waitFor();
    assert.equal(await locateButton(page, "Merge").count(), 0);
    project.runShell("git kitty move WP02 --to canceled --reason unused");
    await locateButton(page, "Merge").click();
    await locateButton(page, "Confirm merge").click();
    await page.getByText("Merged login").waitFor();
    assert.equal(project.runShell("git show main:src/new.rs"), "new\n");
  });
});
