// Updates from the server, and what they must leave alone.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { MISSION, TestProject, generateSource, locateButton, locateDiffRow, withPage } from "./fixture.js";

test("the panel stays put across a lane change and a minute tick", async () => {
  await using project = new TestProject();
  project.submitFiles(project.startPackage("WP01"), { "src/a.txt": "folded\n", "src/b.txt": generateSource(300) });
  const address = `${(await project.startServer()).reviewUrl}#/${MISSION}/board/WP01/changes`;
  /** @param {import("playwright-core").Page} page */
  const checkPanel = async (page) => {
    await locateButton(page, "src/a.txt").click();
    await locateDiffRow(page, "value_150 ").locator(".number.new").click();
    await page.keyboard.type("Half-writ");
    await page.keyboard.press("Shift+ArrowLeft");
    const captureReaderState = () =>
      page.evaluate(`({
        scrollTop: document.querySelector(".files").scrollTop,
        focusedTop: document.activeElement.getBoundingClientRect().top,
        focusedValue: document.activeElement.value,
        caret: [document.activeElement.selectionStart, document.activeElement.selectionEnd],
        selection: String(getSelection()),
        folds: [...document.querySelectorAll(".file-name")].map((button) => button.ariaExpanded),
      })`);
    const typingState = await captureReaderState();
    assert.ok(typingState.scrollTop > 1000);
    assert.deepEqual([typingState.focusedValue, typingState.folds], ["Half-writ", ["false", "true"]]);

    const header = page.locator("#package > header");
    project.runKitty(["review", "WP01", "--agent", "claude"]);
    await header.getByText("In review").waitFor();
    assert.deepEqual(await captureReaderState(), typingState);

    await locateDiffRow(page, "value_149 ").locator(".code").selectText();
    const selectingState = await captureReaderState();
    assert.equal(selectingState.selection, "let value_149 = 149;");
    project.runKitty(["approve", "WP01", "--agent", "claude"]);
    await header.getByText("Approved", { exact: true }).waitFor();
    await page.clock.fastForward("02:00");
    await header.getByText("2m").waitFor();
    assert.deepEqual(await captureReaderState(), selectingState);

    await page.reload();
    assert.equal(await page.locator("#package textarea").inputValue(), "Half-writ");
  };
  await withPage(address, checkPanel, { usesFakeClock: true });
});

test("a card keeps the focus when it moves, and Back restores the scroll position", async () => {
  await using project = new TestProject({ "checklists/release.md": "A paragraph.\n\n".repeat(100) });
  await withPage(`${(await project.startServer()).url}#/${MISSION}`, async (page) => {
    const locateCard = (/** @type {string} */ column) =>
      page.getByRole("region", { name: column }).locator("[data-code=WP01]");
    await locateCard("Planned").focus();
    project.startPackage("WP01");
    await locateCard("In progress").getByText("codex").waitFor();
    assert.equal(await page.locator(":focus").getAttribute("data-code"), "WP01");

    await page.getByRole("link", { name: "Documents" }).click();
    await page.getByRole("link", { name: "checklists/release.md" }).click();
    await page.getByText("A paragraph.").last().waitFor();
    await page.evaluate("new Promise((resolve) => { main.onscrollend = resolve; main.scrollTo(0, 900); })");
    await page.getByRole("link", { name: "Inbox" }).click();
    await page.getByText("Nothing waits for you.").waitFor();
    await page.goBack();
    await page.getByText("A paragraph.").last().waitFor();
    assert.equal(await page.evaluate("main.scrollTop"), 900);
  });
});

test("a suspended, stopped or restarted server shows a notice above the panel, which still closes", async () => {
  await using project = new TestProject();
  const server = await project.startServer();
  /** @param {import("playwright-core").Page} page */
  const checkNotices = async (page) => {
    const notice = page.locator("#notice");
    await page.getByRole("dialog").getByText("The sessions.").waitFor();
    await page.getByText("Live").waitFor();
    server.child.kill("SIGSTOP");
    await page.clock.fastForward(10_000);
    await notice.getByText("The server does not respond").waitFor();
    server.child.kill("SIGCONT");
    project.startPackage("WP02");
    await notice.locator(".diagnostic").waitFor({ state: "detached" });

    server.child.kill();
    await once(server.child, "exit");
    // A click fails if another element covers its target.
    await notice.getByText("The server has stopped").click();
    await page.getByRole("link", { name: "Close" }).click();
    await page.getByRole("dialog").waitFor({ state: "detached" });

    await project.startServer("--port", String(server.port));
    await notice.getByText("The server was restarted").waitFor();
  };
  await withPage(`${server.url}#/${MISSION}/board/WP01`, checkNotices, { usesFakeClock: true });
});

test("the graph zooms with the wheel, pans by dragging, and stays put across an update", async () => {
  await using project = new TestProject();
  const address = `${(await project.startServer()).url}#/${MISSION}/graph`;
  /** @param {import("playwright-core").Page} page */
  const checkGraph = async (page) => {
    const card = page.locator("[data-code=WP03]");
    const measureCard = async () => (await card.boundingBox()) ?? assert.fail("WP03 is not visible");
    const initial = await measureCard();
    await page.mouse.move(initial.x - 20, initial.y + 90);
    await page.keyboard.down("Control");
    for (let step = 0; step < 3; step++) await page.mouse.wheel(0, -100);
    await page.keyboard.up("Control");
    await page.waitForFunction("Number(document.querySelector('.canvas').style.zoom) > 1.6");
    const zoomed = await measureCard();
    await page.mouse.down();
    await page.mouse.move(initial.x - 70, initial.y + 90);
    await page.mouse.up();
    const panned = await measureCard();
    assert.equal(Math.round(panned.x - zoomed.x), -50);

    project.startPackage("WP01");
    await page.locator("[data-code=WP01]").getByText("In progress").waitFor();
    assert.deepEqual([(await measureCard()).x, (await measureCard()).width], [panned.x, panned.width]);
  };
  await withPage(address, checkGraph, { viewport: { width: 700, height: 900 } });
});

test("the theme follows the system until it is chosen, and then outlives the server", async () => {
  await using project = new TestProject();
  await withPage((await project.startServer()).url, async (page) => {
    const getBackgroundColor = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
    const light = await getBackgroundColor();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await getBackgroundColor(), light);
    await page.keyboard.press("t");
    assert.equal(await getBackgroundColor(), light);
    await using otherPage = await page.context().newPage();
    await otherPage.goto((await project.startServer()).url);
    assert.equal(await otherPage.evaluate("document.documentElement.style.colorScheme"), "light");
  });
});
