// What the API answers, as far as the console reads it. /openapi.json has the rest.

type Role = "viewer" | "operator" | "admin";
interface Identity { name: string; role: Role; signed_in: boolean; only_replays: boolean }
interface Page<T> { items: T[]; next?: number }

interface Balance {
  in: number; created: number; resumed: number;
  out: number; filtered: number; duplicates: number; errors: number; aggregated: number; deferred: number;
}
interface AgentBalance extends Balance { agent: string }
interface Sheet { total: Balance; agents?: AgentBalance[] }
interface Outcomes { open: number; replayed: number; discarded: number }
interface FlowStep { start: string; batches: number; cancelled: number; balance: Balance }
interface Flow { steps: FlowStep[]; agents: AgentBalance[] }

interface Var { value: string; base?: string }
interface Run extends Balance {
  id: number; name: string; workflow: string; context: string; version?: number; user: string; schedule?: string;
  vars?: Record<string, string>; state: string; message?: string; started: string; ended?: string; restarts?: number;
  given?: Record<string, Var>; watch?: boolean;
  batches: number; cancelled: number; held?: number; outputs?: Record<string, number>;
}
interface Source {
  workflow: string; context: string; collector: string; name: string; position: number; step: string;
  txn?: number; holder?: string; since: string; waiting_for?: string;
}
interface Uncollected { workflow: string; context: string; collector: string; name: string; reason: string; ready: boolean }
interface Delivered { delivered?: number; amounts?: Record<string, string>; unsummed?: number }
interface Audit extends Delivered {
  txn: number; workflow: string; context: string; version?: number; run: number; committed: string;
  collector: string; source: string; from: number; to: number; xxh64: string; balance: Sheet; ecs: Outcomes;
  totals?: Record<string, string>; cancelled?: string; fault?: string; correction?: Correction; outputs?: { location: string; sha256?: string }[];
}
interface AuditGroup extends Delivered {
  key: string; batches: number; cancelled: number; balance: Balance; totals?: Record<string, string>; ecs: Outcomes; fault?: string; open?: string;
  apart?: string; mixed_totals?: string[];
}

interface Correction { of: number; user: string; reason?: string }
interface Position { source: string; line: number; offset: number; txn: number }
interface Ending extends Position {
  workflow: string; context: string; version: number; run: number; committed: string; end: string; agent: string;
  outputs?: string[]; duplicate_of?: Position; aggregate?: string; entry?: Entry; correction?: Correction; fields?: Record<string, unknown>;
}
interface Tally {
  added: number; removed: number; changed: number; unchanged: number;
  totals?: Record<string, { before: string; after: string; change: string }>;
}
interface Difference extends Omit<Position, "txn"> { kind: string; fields?: { field: string; before: string | null; after: string | null }[] }
interface Comparison { by?: string; outputs?: Record<string, Tally & { groups?: Record<string, Tally>; sample?: Difference[] }> }

interface Content { record?: unknown; text?: string }
interface HistoryEntry { time: string; entry: number; action: string; user?: string; detail: string }
interface Entry extends Content {
  id: number; kind: string; state: string; edited?: boolean; tries?: number; workflow: string; context: string; run: number; txn: number;
  time: string; agent: string; code: string; message: string; errors: { code: string; message: string }[];
  source: string; line: number; offset: number; size: number;
}
interface EntryDetail extends Entry { revision?: string; original?: Content; history: HistoryEntry[]; rejected_again?: number[] }
interface Excerpt { first: number; lines: string[]; named?: number; fault?: string }
interface EntrySelection {
  ids?: number[]; workflow?: string; context?: string; run?: number; from?: string; to?: string;
  code?: string; agent?: string; source?: string; where?: string[]; previewed?: string;
}
interface Previewed { previewed: string; codes: Record<string, number> }
interface Edited { matched: number; changed: number; samples: HistoryEntry[]; previewed?: string; left?: number }
interface WeirEvent {
  id: number; time: string; type: string; level: string; message: string;
  workflow?: string; run?: number; txn?: number; agent?: string; user?: string;
}

interface Provenance extends Position { workflow: string; context: string; output: string; to?: string[]; correction?: string }
interface UsagePage { fields: string[]; amounts?: string[]; items: (Record<string, unknown> & { weir?: Provenance })[]; incomplete?: string[]; next?: string }
interface Aggregate { workflow: string; context: string; agent: string; key: string; records: number; due: string; values?: Record<string, unknown>; unknown?: string }

interface User { name: string; role: Role; tokens: string[] }
interface Instance { service: string; name: string; started: string; fault?: string }
interface System { name: string; properties: Record<string, string>; connections: Record<string, string>; contexts: string[]; instances: Instance[] }

interface Workflow { name: string; context: string; version: number; debug: boolean; queue: number; queue_limit: number; run?: Run; active: Run[] }
interface Version { workflow: string; version: number; deployed: string; user: string; new?: boolean }
interface RefusedTable { id: string; workflow: string; context: string; table: string; reason: string }
interface WorkflowFile { name: string; size: number; sha256: string; text?: string }
interface Draft { workflow: string; version: number; context?: string; files: Record<string, string>; uploads: Record<string, string> }
interface Lines { header: string; total: number; added: number; removed: number; matches: number; first: { number: number; sign: " " | "-" | "+"; text: string }[] }
interface Finding { file: string; line: number; column: number; message: string; warning: boolean }
interface WrittenValue { yaml: string; texts: string[] }
interface WrittenAgent {
  name: string; kind: string; line: number;
  settings: Record<string, WrittenValue | undefined>; beside: Record<string, WrittenValue | undefined>;
}
interface TypedName { name: string; type: string; optional: boolean }
interface Route { name: string; type: string; to: string[] }
interface Agent { name: string; kind: string; collects: boolean; input: string; routes: Route[]; metrics: TypedName[] }
interface RecordType { name: string; fields: TypedName[] }
interface Outline {
  findings: Finding[]; written: WrittenAgent[]; agents: Agent[]; types: RecordType[];
  vars: Record<string, string>; required: string[]; given: Record<string, Var>;
}
interface Schema {
  type?: string | string[]; description?: string; default?: unknown; enum?: string[]; examples?: string[];
  $ref?: string; anyOf?: Schema[]; items?: Schema; properties?: Record<string, Schema>; required?: string[];
}
interface AgentSchemas { kinds: Record<string, Schema | undefined>; $defs: Record<string, Schema> }
interface Tried {
  balance: Sheet; records: Record<string, Content[] | undefined>; bytes: Record<string, string | undefined>;
  first?: Content; rejected: Entry[]; events: WeirEvent[]; cancelled?: string; effect?: Comparison; no_effect?: string;
}

// The console's own.

type Child = Node | string | number | false | null | undefined | Child[];
type Query = Record<string, string | number | boolean | undefined | string[]>;

/** One visit to a page. The signal ends with it. */
interface View { id: string; query: Record<string, string | undefined>; signal: AbortSignal }

interface Column<Row> { title: Child; cell: (row: Row) => Child; class?: string }
