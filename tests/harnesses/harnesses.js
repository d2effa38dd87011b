// For each real harness: the configuration that points it at the mock model, and its tools.

/**
 * @import { Completion } from "./protocols.js"
 *
 * @typedef {object} Harness
 * @property {string} runner The value of `--implementer` and the other role options.
 * @property {(url: string) => Record<string, string>} buildEnvironment
 * @property {(url: string) => Record<string, string>} buildHomeFiles The content of files in the home directory.
 * @property {(command: string) => Completion} buildShellCall
 * @property {(path: string, content: string) => Completion} buildWriteCall
 */

/**
 * Codex's default model calls tools from JavaScript.
 *
 * @param {string} tool
 * @param {object | string} input
 */
function buildCodexCall(tool, input) {
  const call = `await tools.${tool}(${JSON.stringify(input)})`;
  return { tool: "exec", input: `const result = ${call}; text(result.output ?? result);` };
}

/** @type {Record<string, Harness>} */
export const HARNESSES = {
  claude: {
    runner: "claude",
    buildEnvironment: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "mock",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "1",
    }),
    buildHomeFiles: () => ({}),
    buildShellCall: (command) => ({ tool: "Bash", input: { command } }),
    buildWriteCall: (path, content) => ({ tool: "Write", input: { file_path: path, content } }),
  },
  codex: {
    runner: "codex",
    buildEnvironment: () => ({ MOCK_API_KEY: "mock" }),
    buildHomeFiles: (url) => ({
      ".codex/config.toml": `model_provider = "mock"
[features]
plugins = false
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "MOCK_API_KEY"
stream_max_retries = 1
`,
    }),
    buildShellCall: (command) => buildCodexCall("exec_command", { cmd: command, login: false, yield_time_ms: 30_000 }),
    buildWriteCall(path, content) {
      const addedLines = content.trimEnd().replace(/^/gm, "+");
      return buildCodexCall("apply_patch", `*** Begin Patch\n*** Add File: ${path}\n${addedLines}\n*** End Patch`);
    },
  },
  gemini: {
    runner: "gemini:gemini-2.5-pro",
    buildEnvironment: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "mock" }),
    buildHomeFiles: () => ({
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
      }),
    }),
    buildShellCall: (command) => ({ tool: "run_shell_command", input: { command } }),
    buildWriteCall: (path, content) => ({ tool: "write_file", input: { file_path: path, content } }),
  },
  opencode: {
    runner: "opencode:anthropic/claude-sonnet-5",
    buildEnvironment: (url) => ({
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: "mock" } } },
      }),
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
    }),
    buildHomeFiles: () => ({}),
    buildShellCall: (command) => ({ tool: "bash", input: { command, description: command } }),
    buildWriteCall: (path, content) => ({ tool: "write", input: { filePath: path, content } }),
  },
};
