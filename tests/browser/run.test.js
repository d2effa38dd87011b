// Watching a supervisor, whose agent is a shell script.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { HOSTILE_HTML, MISSION, TestProject, locateButton, withPage } from "./fixture.js";

test("a run shows its agent and its transcript as text, and the stop button ends it", async () => {
  await using project = new TestProject();
  project.writeFiles({ "../output.txt": `${HOSTILE_HTML}\n` });
  project.runShell(`git config kitty.runner.script.command 'cat "$HOME/output.txt"; sleep 600'`);
  await withPage(`${(await project.startServer()).reviewUrl}#/${MISSION}/run`, async (page) => {
    await page.getByText("No supervisor is running.").waitFor();
    const supervisor = project.spawnProcess("git-kitty-run", ["--implementer=script", "--reviewer=human", "--jobs=1"]);
    const supervisorExit = once(supervisor, "exit");
    await page.locator(".agent").getByText("script, attempt 1").waitFor();
    assert.equal(await page.locator("[data-kind=output] .verbatim").innerText(), HOSTILE_HTML);

    await locateButton(page, "Stop the run").click();
    await locateButton(page, "Confirm stop").click();
    await supervisorExit;
    await page.getByText("No supervisor is running.").waitFor();
    await page.getByRole("link", { name: "Timeline" }).click();
    await page.getByText("implementer attempt 1 ended: interrupted").waitFor();
  });
});

test("a failed check leads from the inbox to its output", async () => {
  await using project = new TestProject();
  project.submitFiles(project.startPackage("WP01"), { "src/output.txt": HOSTILE_HTML });
  project.runShell("git config kitty.verify 'cat src/output.txt; false' && ! git kitty check WP01");
  await withPage((await project.startServer()).url, async (page) => {
    await page.locator("[data-kind=failed_check] a").click();
    assert.ok((await page.locator(".log").innerText()).includes(HOSTILE_HTML));
  });
});
