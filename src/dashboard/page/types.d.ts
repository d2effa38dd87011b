// The server's JSON responses. Keep these types in sync with the Rust types that are serialized.

type Lane =
  "planned" | "claimed" | "in_progress" | "for_review" | "in_review" | "approved" | "done" | "blocked" | "canceled";

interface Diagnostic {
  code: string;
  message: string;
  hint: string;
}

interface PackageView {
  code: string;
  title: string;
  lane: Lane;
  dependencies: string[];
  ready: boolean;
  forked: boolean;
  waiting_for?: string[];
  holder?: string;
  implementers?: string[];
  reviewer?: string;
  since?: string;
  reason?: string;
  rework?: boolean;
  stale?: boolean;
  self_approved?: boolean;
  check?: CheckRecord & { current: boolean };
}

interface CheckRecord {
  commit: string;
  status: "passed" | "failed" | "timed_out" | "setup_failed";
  duration_ms: number;
}

interface MissionSummary {
  slug: string;
  name: string;
  target_branch: string;
  finished: boolean;
  abandoned: boolean;
}

interface MissionProgress {
  mission: MissionSummary;
  progress: number;
  lanes: Record<Lane, number>;
}

interface MissionRow extends MissionProgress {
  package_count: number;
  moved_at: string | null;
  active_packages: PackageView[];
}

interface Overview {
  project: string;
  missions: MissionRow[];
  problems: Diagnostic[];
  next_stale_at: string | null;
}

interface InboxItem {
  kind: "question" | "blocked" | "review" | "failed_check" | "conflict" | "stale_claim" | "ready_to_land" | "problem";
  mission: string;
  work_package: string | null;
  work_packages: string[];
  summary: string;
  command: string;
  since: string | null;
}

interface MissionReport extends MissionProgress {
  work_packages: PackageView[];
  unsaved_events: number;
  problems: Diagnostic[];
}

interface Mission extends MissionReport {
  documents: string[];
  next: { command: string; reason: string };
}

interface HistoryEntry {
  id: string;
  at: string | null;
  code: string | null;
  actor: string;
  kind: string;
  lane: Lane | null;
  rejection: boolean;
  forced: boolean;
  commit: string | null;
  text: string | null;
  items: string[];
  check: CheckRecord | null;
  attempt: {
    role: string;
    runner: string;
    number: number;
    outcome?: string;
    duration_ms?: number;
    cost_usd: number | null;
  } | null;
}

interface Message {
  author: string;
  text: string;
}

interface ReviewComment extends Message {
  id: string;
  commit: string;
  path: string;
  line: number | null;
  code: string | null;
  resolved: boolean;
  replies: Message[];
}

interface PackageDetail {
  file: string;
  html: string;
  branch: string | null;
  commit: string | null;
  rejected_commit: string | null;
  command: string;
  owned_files: { pattern: string; reason: string | null }[];
  subtasks: { id: string; done: boolean }[];
  history: HistoryEntry[];
  feedback: Message[];
  open_questions: Message[];
  comments: ReviewComment[];
}

type DiffScope = "all" | "since_rejection";

interface FileSummary {
  path: string;
  old_path?: string;
  old: { mode: string; id: string } | null;
  new: { mode: string; id: string } | null;
  added_count: number;
  removed_count: number;
  deferral?: "binary" | "generated" | "large";
}

interface Diff {
  base: string;
  commit: string;
  files: FileSummary[];
  command: string;
}

type WordRange = [start: number, end: number];
type SyntaxSpan = [end: number, syntaxClass: string];

interface FileDiff {
  lines: (string | null)[];
  hunks: {
    new_start: number;
    removed_lines: string[];
    added_count: number;
    removed_words: WordRange[][];
    added_words: WordRange[][];
  }[];
  old_lacks_final_newline: boolean;
  new_lacks_final_newline: boolean;
}

interface FileHighlight {
  old: SyntaxSpan[][];
  new: SyntaxSpan[][];
}

interface TranscriptHeader {
  work_package: string | null;
  role: string;
  runner: string;
  attempt: number;
  started_at: string;
}

interface TranscriptEntry {
  kind: "brief" | "message" | "tool_call" | "denial" | "output" | "notice";
  text: string;
}

interface RunningAgent extends TranscriptHeader {
  cost_usd: number | null;
  latest_action: string;
}

interface RunState {
  started_at: string;
  agents: RunningAgent[];
  checking: string[];
  queue: string[];
  merging: boolean;
  cost_usd: number | null;
}

interface Run {
  state: RunState | null;
  transcripts: (TranscriptHeader & { id: string })[];
}

interface ApiResponses {
  session: { can_write: boolean; user?: string; exported_at?: string };
  overview: Overview;
  inbox: { items: InboxItem[] };
  mission: Mission;
  timeline: HistoryEntry[];
  document: { file: string; html?: string; text?: string; byte_count?: number };
  package: PackageDetail;
  diff: Diff;
  file: FileDiff;
  highlight: FileHighlight;
  run: Run;
  transcript: TranscriptEntry[];
  check: { output: string | null };
}

type Topic = "board" | "run";
type Revisions = Record<Topic, number> & { watch_error: Diagnostic | null };

interface Action {
  mission: string;
  package?: string;
  operation:
    | { name: "approve" | "reject"; commit: string; text: string }
    | { name: "comment"; commit: string; path: string; line: number | null; text: string }
    | { name: "resolve"; id: string; text: string }
    | { name: "answer"; text: string }
    | { name: "merge" | "stop" };
}

interface ActionResult {
  warnings?: Diagnostic[];
  conflicts?: string[];
  workspace?: string;
}
