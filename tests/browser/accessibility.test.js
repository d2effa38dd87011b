// Use without a mouse, and axe-core's rules.

import assert from "node:assert/strict";
import { test } from "node:test";

import axe from "axe-core";

import { MISSION, TestProject, generateSource, locateDiffRow, withPage } from "./fixture.js";

const CHANGED_FILES = {
  "src/login.rs": generateSource(200, { 50: 'let value_50 = parse("50"); // new', 120: "let value_120 = 0;" }),
  "src/other.rs": "struct Other;\n",
};

test("the keyboard alone finds a mission, zooms its graph and reviews a package", async () => {
  await using project = new TestProject();
  project.submitFiles(project.startPackage("WP01"), CHANGED_FILES);
  await withPage((await project.startServer()).reviewUrl, async (page) => {
    const pressKeys = async (/** @type {string[]} */ ...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await page.locator(".mission").waitFor();
    await page.keyboard.type("/log\n");
    await page.locator(".kanban").waitFor();
    await pressKeys("2");
    const getCardWidth = async () => (await page.locator(".graph [data-code=WP01]").boundingBox())?.width;
    assert.equal(await getCardWidth(), 208);
    await pressKeys("+");
    assert.equal(await getCardWidth(), 260);

    await pressKeys("ArrowDown", "Enter");
    await locateDiffRow(page, "value_120 = 0").waitFor();
    await pressKeys("n", "n", "ArrowDown", "Enter");
    await page.keyboard.type("Why zero?");
    await pressKeys("Control+Enter");
    await page.locator(".add-comment:focus").waitFor();
    await pressKeys("j", "v");
    await page.getByText("1 of 2 viewed").waitFor();
    await pressKeys("r", "Tab", "Tab", "Enter");
    await page.getByText("Rejected WP01").waitFor();
    await pressKeys("Escape");
    await page.locator("[data-code=WP01]:focus").waitFor();
    const [{ path, line, text }] = project.runKitty(["comment", "list", "WP01"]).comments;
    assert.deepEqual([path, line, text], ["src/login.rs", 120, "Why zero?"]);
  });
});

test("axe-core finds no serious violation, light or dark, wide or narrow", async () => {
  await using project = new TestProject({
    "spec.md": "# Login\n\n- [x] A [link](https://example.invalid) and `code`\n",
  });
  project.submitFiles(project.startPackage("WP01"), CHANGED_FILES);
  project.runKitty(["comment", "add", "WP01", "--path", "src/login.rs", "--line", "50", "Parse once"]);
  project.runKitty(["question", "Which form?"], project.startPackage("WP02"));
  /** Each route, with an element that it has once it is loaded. */
  const views = {
    "": ".inbox-item",
    [`${MISSION}/board`]: ".card",
    [`${MISSION}/graph`]: ".graph",
    [`${MISSION}/documents`]: ".prose",
    [`${MISSION}/timeline`]: ".chart",
    [`${MISSION}/board/WP02`]: ".columns",
    [`${MISSION}/board/WP01/changes`]: "#file-0 .syntax-string",
  };
  await withPage((await project.startServer()).reviewUrl, async (page) => {
    await page.evaluate(axe.source);
    for (const [route, selector] of Object.entries(views)) {
      await page.evaluate(`location.hash = "#/${route}"`);
      await page.locator(selector).first().waitFor();
      for (const [colorScheme, width] of /** @type {const} */ ([
        ["dark", 390],
        ["light", 1280],
      ])) {
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize({ width, height: 800 });
        /** @type {axe.AxeResults} */
        const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
        const seriousViolations = violations
          .filter(({ impact }) => impact === "serious" || impact === "critical")
          .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}: ${node.failureSummary}`));
        assert.deepEqual(seriousViolations, [], `#/${route}, ${colorScheme}`);
      }
    }
  });
});
