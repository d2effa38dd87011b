// A model API on loopback whose responses come from a function.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { PROTOCOLS } from "./protocols.js";

/** @import { Completion, Failure, Turn } from "./protocols.js" */

/**
 * Starts the server. `chooseResponse` gets the prompts and tool results of the conversation so far.
 *
 * @param {(turns: Turn[]) => Completion | { failure: Failure }} chooseResponse
 */
export async function startMockModel(chooseResponse) {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url ?? "", "http://127.0.0.1");
    const protocol = PROTOCOLS.find(({ pathPattern }) => pathPattern.test(pathname));
    if (!protocol || request.method !== "POST") {
      response.writeHead(404).end();
      return;
    }
    /** @type {any} */
    const body = await json(request);
    const choice = chooseResponse(protocol.listTurns(body));
    if ("failure" in choice) {
      const error = protocol.errors[choice.failure];
      response.writeHead(error.status, { "content-type": "application/json", ...error.headers });
      response.end(JSON.stringify(error.body));
      return;
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of protocol.buildEvents(choice, body)) {
      if (event.type) response.write(`event: ${event.type}\n`);
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, [Symbol.asyncDispose]: () => server[Symbol.asyncDispose]() };
}
