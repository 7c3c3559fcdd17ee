/** Operators are warned from here on, 3 GB before calls stop. `DATABASE_WARNING_BYTES` sets another size. */
export const DEFAULT_DATABASE_WARNING_BYTES: number = 6_000_000_000;
export const WARN_EVERY_MS: number = 24 * 60 * 60_000;
/** How long a move lets requests finish before it freezes. A slower call records its outcome in the new database. */
export const DRAIN_MS: number = 10_000;
export const RETRY_AFTER_MOVE_SECONDS: number = 5;
/** D1 can be restored to any minute of the last 30 days. */
export const KEEP_CHANGES_MS: number = 31 * 24 * 60 * 60_000;
export const MAX_REPORTED_CHANGES: number = 1000;
/** A chunk takes three queries, and one request may make 1,000. */
export const CHUNKS_PER_STEP: number = 10;
