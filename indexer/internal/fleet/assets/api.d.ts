// What page.go answers. The Go types of the same names say what each field means. Go writes an empty list as null at times.

export interface Fleet {
  group: string;
  as_of?: string;
  stale: boolean;
  notices: string[];
  totals: { hosts: Record<string, number>; behind_bytes: number };
  history: Point[];
  worst_hosts: Host[];
  hosts: Host[];
  search: string;
  matches: number;
  skip: number;
  per_page: number;
  partitions: Partition[];
  indexers: Indexer[] | null;
  engine: { state: string; problem?: string };
  archive?: Lag;
  forward?: Lag;
  pipelines: Pipeline[] | null;
  window_seconds: number;
  log_text_hidden: boolean;
}

export interface Point { time: number; rate: number; behind: number; waiting: number }

export interface Host {
  id: string; host: string; state: string; problem: string; seen: string;
  version: string; config: string; labels: string; files: number; bytes_per_second: number;
  behind_bytes: number; behind_seconds: number; lost_bytes: number; lost_records: number;
}

export interface Details extends Host {
  state_dir: string; started?: string; spool_bytes: number; history: Point[];
  file_list: { path: string; source: string; state: string; reason?: string; offset: number; behind: number }[];
  files_fault?: string;
}

export interface Partition {
  topic: string; partition: number; owner: string; lagging: boolean; hot: boolean;
  waiting_chunks: number; waiting_seconds: number;
  bytes_per_second: number; busiest_host: string; busiest_bytes_per_second: number;
}

export interface Indexer {
  id: string; name: string; state: string; problem?: string; seen?: string;
  version: string; rules: string; partitions: number; owner?: string;
}

export interface Lag { state: string; problem?: string; waiting?: number; waiting_seconds: number }

export interface Counts { events: number; failed: number; dropped: number; misfits: number; untimed: number }

export interface Pipeline extends Counts { name: string; state: string; failing_sources: number; sources: Source[] | null; more_sources: number }

export interface Source extends Counts { name: string; state: string; quiet?: boolean; failed_by_step?: Record<string, number>; samples?: Sample[] }

export interface Sample { time: string; host: string; path: string; offset: number; step: string; error: string; line?: string; caret?: string }

export interface Storage {
  indices: { index: string; documents: number; bytes: number }[] | null;
  indices_fault?: string;
  dead_letters: { reason: string; count: number; last: string }[] | null;
  dead_letters_fault?: string;
  more_dead_letters: boolean;
}
