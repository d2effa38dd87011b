// The wire formats of three model APIs, as far as the harnesses use them.

import { randomUUID } from "node:crypto";

/**
 * @typedef {{ role: "user" | "tool", text: string }} Turn A prompt, or the result of a tool call.
 * @typedef {{ text: string } | { tool: string, input: object | string }} Completion
 * @typedef {"unauthenticated" | "rate_limit" | "quota"} Failure
 * @typedef {{ status: number, headers?: Record<string, string>, body: object }} ErrorResponse
 * @typedef {object} Protocol
 * @property {RegExp} pathPattern
 * @property {(request: any) => Turn[]} listTurns
 * @property {(completion: Completion, request: any) => any[]} buildEvents The server-sent events of a response.
 * @property {Record<Failure, ErrorResponse>} errors
 */

/** The usage that every response reports. */
export const INPUT_TOKENS = 1000;
export const OUTPUT_TOKENS = 100;
/** The time at which an exhausted quota resets, in seconds since the epoch. */
export const QUOTA_RESET_TIME = Math.floor(Date.now() / 1000) + 7200;

/** @param {string | { text?: string }[]} content */
function joinText(content) {
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n");
}

/**
 * @param {string} type
 * @param {string} message
 */
function buildAnthropicError(type, message) {
  return { type: "error", error: { type, message } };
}

/** @type {Protocol} */
const ANTHROPIC = {
  pathPattern: /\/messages$/,
  listTurns(request) {
    /** @type {Turn[]} */
    const turns = [];
    for (const { role, content } of request.messages) {
      if (role !== "user") continue;
      for (const block of typeof content === "string" ? [{ text: content }] : content) {
        if (block.type === "tool_result") turns.push({ role: "tool", text: joinText(block.content) });
        else turns.push({ role: "user", text: block.text ?? "" });
      }
    }
    return turns;
  },
  buildEvents(completion, { model }) {
    const usage = { input_tokens: INPUT_TOKENS, output_tokens: 1 };
    const message = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model, content: [], usage };
    const { block, delta, stopReason } =
      "text" in completion
        ? { block: { type: "text", text: "" }, delta: { type: "text_delta", ...completion }, stopReason: "end_turn" }
        : {
            block: { type: "tool_use", id: `toolu_${randomUUID()}`, name: completion.tool, input: {} },
            delta: { type: "input_json_delta", partial_json: JSON.stringify(completion.input) },
            stopReason: "tool_use",
          };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: stopReason }, usage: { output_tokens: OUTPUT_TOKENS } },
      { type: "message_stop" },
    ];
  },
  errors: {
    unauthenticated: { status: 401, body: buildAnthropicError("authentication_error", "invalid x-api-key") },
    rate_limit: { status: 429, body: buildAnthropicError("rate_limit_error", "Rate limit exceeded") },
    quota: {
      status: 429,
      headers: {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-reset": String(QUOTA_RESET_TIME),
      },
      body: buildAnthropicError("rate_limit_error", "Usage limit reached"),
    },
  },
};

/** @type {Protocol} */
const OPENAI = {
  pathPattern: /\/responses$/,
  listTurns(request) {
    /** @type {Turn[]} */
    const turns = [];
    for (const item of request.input) {
      if (item.role === "user") turns.push({ role: "user", text: joinText(item.content) });
      else if (item.type?.endsWith("_call_output")) turns.push({ role: "tool", text: joinText(item.output) });
    }
    return turns;
  },
  buildEvents(completion) {
    const id = randomUUID();
    const item =
      "text" in completion
        ? { type: "message", role: "assistant", content: [{ type: "output_text", text: completion.text }] }
        : { type: "custom_tool_call", call_id: id, name: completion.tool, input: completion.input };
    const totalTokens = INPUT_TOKENS + OUTPUT_TOKENS;
    const usage = { input_tokens: INPUT_TOKENS, output_tokens: OUTPUT_TOKENS, total_tokens: totalTokens };
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id, usage } },
    ];
  },
  errors: {
    unauthenticated: { status: 401, body: { error: { code: "invalid_api_key", message: "Incorrect API key" } } },
    rate_limit: { status: 429, body: { error: { code: "rate_limit_exceeded", message: "Rate limit reached" } } },
    quota: {
      status: 429,
      body: { error: { type: "usage_limit_reached", plan_type: "pro", resets_at: QUOTA_RESET_TIME } },
    },
  },
};

/** @type {Protocol} */
const GOOGLE = {
  pathPattern: /:streamGenerateContent$/,
  listTurns(request) {
    /** @type {Turn[]} */
    const turns = [];
    for (const { role, parts } of request.contents) {
      if (role !== "user") continue;
      for (const { text, functionResponse } of parts) {
        if (functionResponse) turns.push({ role: "tool", text: Object.values(functionResponse.response).join("\n") });
        else turns.push({ role: "user", text: text ?? "" });
      }
    }
    return turns;
  },
  buildEvents(completion) {
    const part =
      "text" in completion ? completion : { functionCall: { name: completion.tool, args: completion.input } };
    const usageMetadata = {
      promptTokenCount: INPUT_TOKENS,
      candidatesTokenCount: OUTPUT_TOKENS,
      totalTokenCount: INPUT_TOKENS + OUTPUT_TOKENS,
    };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }], usageMetadata }];
  },
  errors: {
    unauthenticated: {
      status: 401,
      body: { error: { code: 401, status: "UNAUTHENTICATED", message: "Request had invalid credentials." } },
    },
    rate_limit: {
      status: 429,
      body: { error: { code: 429, status: "RESOURCE_EXHAUSTED", message: "Resource has been exhausted." } },
    },
    quota: {
      status: 429,
      body: {
        error: {
          code: 429,
          status: "RESOURCE_EXHAUSTED",
          message: "You exceeded your current quota.",
          details: [
            {
              "@type": "type.googleapis.com/google.rpc.QuotaFailure",
              violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }],
            },
          ],
        },
      },
    },
  },
};

export const PROTOCOLS = [ANTHROPIC, OPENAI, GOOGLE];
