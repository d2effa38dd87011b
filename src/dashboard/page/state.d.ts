// The page's own types.

/** The parsed URL fragment. */
interface Route {
  slug: string;
  view: string;
  code: string;
  tab: string;
}

type Child = ElementDescription | string | false | null | undefined | Child[];
/** An attribute whose name starts with `on` is an event handler. */
type Attributes = Record<string, string | number | boolean | undefined | ((event: never) => unknown)>;

interface ElementDescription {
  selector: string;
  attributes: Attributes;
  children: Child[];
  /** Replaces `children`, and is not called while `dependencies` are unchanged. */
  renderChildren?: () => Child;
  dependencies?: unknown[];
  /** Is called when the element is near the visible area. */
  onApproach?: () => unknown;
}

interface LazyOptions {
  key: string;
  /** The keys of the parts that have been rendered. They stay rendered. */
  mountedKeys: Set<string>;
  height: number;
  isEager?: boolean;
  dependencies?: unknown[];
}

interface CacheEntry {
  endpoint: keyof ApiResponses;
  isOutdated: boolean;
  isLoading: boolean;
  hasFailed?: boolean;
  json?: string;
  body?: any;
}

interface TextForm {
  key: string;
  label: string;
  placeholder?: string;
  buttons: { label: string; style: string; successText: string; buildAction: (text: string) => Action }[];
  /** Is called after the form was sent, canceled or left. Without it, the form cannot be canceled. */
  onClose?: () => void;
}

interface TreeNode {
  children: Map<string, TreeNode>;
  /** The index of the file in the diff. A directory has none. */
  index?: number;
  added_count: number;
  removed_count: number;
}

interface TreeRow {
  name: string;
  path: string;
  node: TreeNode;
  depth: number;
}

interface DiffLine {
  index: number;
  text: string;
  words?: WordRange[];
  lacksNewline?: boolean;
  showsReturn?: boolean;
}

interface DiffRow {
  old?: DiffLine;
  new?: DiffLine;
  /** The line of the new version, from 1, that a comment on this row is stored with. */
  commentLine: number;
  isChanged?: boolean;
  startsHunk?: boolean;
}

/** Unchanged lines that are not shown, as indexes in the new version. */
interface DiffGap {
  start: number;
  end: number;
  heading: string;
}

/** What the reader has done with one file of a diff. */
interface FileState {
  isFolded?: boolean;
  isRequested?: boolean;
  showsLongLines?: boolean;
  expandedRows: Set<number>;
  mountedChunks: Set<string>;
  layout?: { key: string; chunks: Map<number, (DiffRow | DiffGap)[]> };
}

/** What the reader has done with a diff. */
interface ReviewState {
  tree: TreeNode;
  files: Map<number, FileState>;
  mountedKeys: Set<string>;
  foldedDirectories: Set<string>;
  filter: string;
  currentIndex: number;
  requestedScrollTop?: number;
  /** The tree is at first shown on a wide screen, and hidden on a narrow one. */
  isTreeToggled: boolean;
}

/** Everything that one rendering of a diff depends on. */
interface Review {
  slug: string;
  code: string;
  diff: Diff;
  state: ReviewState;
  commentsByPath: Map<string, ReviewComment[]>;
  draftsByPath: Map<string, { line: number }[]>;
  canComment: boolean;
  canGiveVerdict: boolean;
  isSplit: boolean;
  isSmall: boolean;
  showsTree: boolean;
}

interface FileView {
  review: Review;
  file: FileSummary;
  index: number;
  state: FileState;
  content: FileDiff;
  highlight: FileHighlight | undefined;
  isSplit: boolean;
  /** The lines that have a comment or an open form. */
  discussedLines: Set<number>;
}
