// A supervisor's run: its agents, their transcripts, and the output of checks.

"use strict";

/** An entry with more lines than this is folded. */
const MAX_UNFOLDED_LINE_COUNT = 12;

/** @type {Record<TranscriptEntry["kind"], string>} */
const ENTRY_KIND_LABELS = {
  brief: "Brief",
  message: "Agent",
  tool_call: "Tool",
  denial: "Denied",
  output: "Output",
  notice: "Notice",
};

/** @type {Map<string, string>} The id of the transcript that each list shows. A new attempt does not change it. */
const selectedTranscripts = new Map();

/** @param {string} commit */
function renderCheckOutput(commit) {
  return catchApiError(() => {
    const log = readResource("check", commit);
    if (!log) return renderLoadingState();
    if (log.output === null) return h("p.muted", {}, "This clone does not have the output of this check.");
    const attributes = { key: commit, tabindex: 0, "data-scroll": `check ${commit}`, "data-follows-end": true };
    return h("pre.log", attributes, log.output);
  });
}

/** @param {TranscriptEntry} entry */
function renderTranscriptEntry({ kind, text }) {
  const lines = text.split("\n");
  const isFolded = kind === "brief" || (kind !== "message" && lines.length > MAX_UNFOLDED_LINE_COUNT);
  const body = h("p.verbatim", { dir: "auto" }, text);
  const summary = h("summary", {}, lines[0]?.slice(0, 100), h("small", {}, ` ${formatCount(lines.length, "line")}`));
  return h(
    "div.entry",
    { "data-kind": kind },
    h("small", {}, ENTRY_KIND_LABELS[kind]),
    isFolded ? h("details", {}, summary, body) : body,
  );
}

/**
 * @param {string} slug
 * @param {string} id
 */
function renderTranscript(slug, id) {
  const entries = readResource("transcript", slug, id);
  if (!entries) return renderLoadingState();
  const attributes = { key: id, tabindex: 0, role: "region", "aria-label": "Transcript", "data-follows-end": true };
  return {
    ...h("div.transcript", { ...attributes, "data-scroll": `transcript ${id}` }),
    dependencies: [entries],
    renderChildren: () => entries.map(renderTranscriptEntry),
  };
}

/**
 * @param {RunningAgent} agent
 * @param {TranscriptHeader} transcript
 */
function isAgentOfTranscript(agent, { work_package, role, attempt }) {
  return agent.work_package === work_package && agent.role === role && agent.attempt === attempt;
}

/**
 * Renders a list of attempts beside the transcript of the selected one.
 * @param {string} slug
 * @param {Run} run
 * @param {string} code Only this package's attempts are listed, unless it is empty.
 */
function renderTranscripts(slug, run, code) {
  const listKey = `${slug}/${code}`;
  const transcripts = run.transcripts.filter((transcript) => !code || transcript.work_package === code).reverse();
  const selected = transcripts.find(({ id }) => id === selectedTranscripts.get(listKey)) ?? transcripts[0];
  if (!selected) return renderEmptyState("No agent has run in this clone.");
  selectedTranscripts.set(listKey, selected.id);
  const items = transcripts.map((transcript) => {
    const { id, work_package, role, attempt, runner, started_at } = transcript;
    const selectTranscript = () => {
      selectedTranscripts.set(listKey, id);
      renderPage();
    };
    const isRunning = run.state?.agents.some((agent) => isAgentOfTranscript(agent, transcript));
    return h(
      "button.list-item",
      { key: id, type: "button", "aria-current": id === selected.id, onclick: selectTranscript },
      h(
        "span",
        {},
        !code && work_package && [h("code", {}, work_package), " "],
        `${role} ${attempt} `,
        h("small", {}, runner),
      ),
      isRunning ? h("span.running-indicator", { role: "img", "aria-label": "Running" }) : renderAge(started_at),
    );
  });
  return h(
    "div.browser",
    {},
    h("nav.list", { "aria-label": "Attempts" }, items),
    catchApiError(() => renderTranscript(slug, selected.id)),
  );
}

/**
 * @param {string} slug
 * @param {string} [code] Without one, the button stops the whole run.
 */
function renderStopButton(slug, code) {
  const subject = code ?? "the run";
  const options = {
    label: `Stop ${subject}`,
    confirmation: "Confirm stop",
    style: "danger",
    successText: `Stopped ${subject}`,
  };
  return renderConfirmedButton(`stop/${slug}/${code}`, options, {
    mission: slug,
    package: code,
    operation: { name: "stop" },
  });
}

/**
 * @param {string} slug
 * @param {RunningAgent} agent
 */
function renderAgent(slug, { work_package: code, role, runner, attempt, started_at, cost_usd, latest_action }) {
  return [
    h(
      "div.row.agent",
      { key: `${code}` },
      h("span.running-indicator", { role: "img", "aria-label": "Running" }),
      code && h("a", { href: formatRoute(slug, "run", code, "transcripts") }, h("code", {}, code)),
      h("span.chip", { "data-lane": role === "reviewer" ? "in_review" : "in_progress" }, role),
      h("span.actor", {}, `${runner}, attempt ${attempt}`),
      h("span.row-text", { title: latest_action }, latest_action),
      h("small", {}, formatCost(cost_usd)),
      renderAge(started_at),
      code && renderStopButton(slug, code),
    ),
    code && renderFormError(`stop/${slug}/${code}`),
  ];
}

/**
 * @param {string} slug
 * @param {RunState} state
 */
function renderRunState(slug, { agents, checking, queue, merging, cost_usd, started_at }) {
  const facts = [
    `${formatCount(agents.length, "agent")} running`,
    formatCost(cost_usd),
    checking.length > 0 && `checking ${checking.join(", ")}`,
    queue.length > 0 && `${formatCount(queue.length, "package")} queued`,
    merging && "merging",
    `since ${formatLocalTime(started_at)}`,
  ];
  const summary = h(
    "p.metadata",
    {},
    facts.map((fact) => fact && h("span", {}, fact)),
  );
  return h(
    "div.rows.run",
    {},
    h("div.row.run-summary", {}, summary, renderStopButton(slug)),
    renderFormError(`stop/${slug}/${undefined}`),
    agents.map((agent) => renderAgent(slug, agent)),
  );
}

/** @param {string} slug */
function renderRun(slug) {
  const run = readResource("run", slug);
  if (!run) return renderLoadingState();
  const idleState = h(
    "div.next",
    {},
    h("span", {}, "No supervisor is running."),
    renderCommand(`git kitty run --mission ${slug}`),
  );
  return h("div.stack", {}, run.state ? renderRunState(slug, run.state) : idleState, renderTranscripts(slug, run, ""));
}
