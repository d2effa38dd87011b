// Who may write, and that text stays text.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { HOSTILE_HTML, MISSION, TestProject, locateButton, locateDiffRow, withPage } from "./fixture.js";

const SPEC = `# Login

<script>window.ran = 1</script>

Inline <img src=x onerror="window.ran=1">, a [trap](javascript:window.ran=1) and **real emphasis**.

![pixel](https://example.invalid/pixel.png)
`;

test("a write is refused with the read-only token, and from another origin", async () => {
  await using project = new TestProject();
  project.submitFiles(project.startPackage("WP01"), { "src/new.rs": "new\n" });
  const { url, reviewUrl, port } = await project.startServer();
  const { commit } = project.runKitty(["diff", "WP01"]);
  const body = JSON.stringify({ mission: MISSION, package: "WP01", operation: { name: "approve", commit, text: "" } });
  /**
   * Approves with the token of `tokenUrl`, and returns the status code or the browser's error.
   * @param {import("playwright-core").Page} page
   * @param {string} tokenUrl
   */
  const sendApproval = (page, tokenUrl) => {
    const token = new URL(tokenUrl).searchParams.get("token");
    const request = {
      method: "POST",
      body,
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    };
    const target = `http://127.0.0.1:${port}/actions`;
    return page.evaluate(({ target, request }) => fetch(target, request).then(({ status }) => status, String), {
      target,
      request,
    });
  };
  await using otherServer = createServer((_, response) => response.end("Another site")).listen(0, "127.0.0.1");
  await once(otherServer, "listening");
  const otherPort = /** @type {import("node:net").AddressInfo} */ (otherServer.address()).port;

  await withPage(`${url}#/${MISSION}/board/WP01/changes`, async (page) => {
    await locateDiffRow(page, "new").waitFor();
    assert.equal(await locateButton(page, "Review").or(page.locator(".add-comment")).count(), 0);
    assert.equal(await sendApproval(page, url), 403);

    await using otherPage = await page.context().newPage();
    await otherPage.goto(`http://127.0.0.1:${otherPort}/`);
    assert.match(String(await sendApproval(otherPage, reviewUrl)), /Failed to fetch/);
    assert.equal(project.getLane("WP01"), "for_review");

    assert.equal(await sendApproval(page, reviewUrl), 200);
  });
});

test("HTML in titles, documents, code, comments and feedback is text, also in an export", async () => {
  await using project = new TestProject({
    "spec.md": SPEC,
    "tasks/WP01.md": `---\ntitle: '${HOSTILE_HTML}'\nowned_files: [src/]\n---\n${SPEC}`,
  });
  project.submitFiles(project.startPackage("WP01"), { "src/page.txt": `${HOSTILE_HTML}\n` });
  project.runKitty(["comment", "add", "WP01", "--path", "src/page.txt", "--line", "1", HOSTILE_HTML]);
  const feedback = `# Not a heading\n\n  *${HOSTILE_HTML}*`;
  project.runKitty(["reject", "WP01", "--reason", feedback]);
  /** @param {import("playwright-core").Page} page */
  const checkText = async (page) => {
    await page.locator(".missions").getByRole("link", { name: "login" }).click();
    await page.getByRole("link", { name: "Documents" }).click();
    const spec = page.locator(".sheet .prose");
    assert.match(
      await spec.innerText(),
      /<script>window.ran = 1<\/script>[^]*<img src=x onerror="window.ran=1">, a trap/,
    );
    assert.equal(await spec.locator("strong").innerText(), "real emphasis");

    await page.getByRole("link", { name: "Board" }).click();
    await page.locator("[data-code=WP01]").click();
    assert.equal(await page.locator(".feedback .verbatim").innerText(), feedback);
    assert.equal(await page.locator("#package-title").innerText(), HOSTILE_HTML);
    await page.getByRole("link", { name: "Changes" }).click();
    assert.equal(await page.locator("ins.code").innerText(), HOSTILE_HTML);
    assert.equal(await page.locator(".lines .thread .verbatim").innerText(), HOSTILE_HTML);
    assert.equal(await page.locator("#app :is(script, img, [href^=javascript])").count(), 0);
  };
  await withPage((await project.startServer()).url, checkText);
  await withPage(pathToFileURL(project.runKitty(["dashboard", "--export", "../board.html"]).file).href, checkText);
});
