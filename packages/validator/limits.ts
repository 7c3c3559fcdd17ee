export const MAX_SCHEMA_LEVELS: number = 128;
export const MAX_DIVISOR_DIGITS: number = 100;
export const MAX_EXPONENT: number = 1e15;

export const MAX_PATTERN_CHARS: number = 8192;
export const MAX_PATTERN_LEVELS: number = 64;
export const MAX_LOOKAROUNDS_PER_PATTERN: number = 24;
export const MAX_STATES_PER_PATTERN: number = 25_000;
export const MAX_PATTERN_STATES_PER_SCHEMA: number = 100_000;

/** A step is about the work of reading one character. Steps are counted, so every machine gives the same answer. */
export const BASE_STEPS: number = 1_000_000;
export const STEPS_PER_VALUE: number = 2000;
/** Under a counted repeat such as `.{1,10000}`, every character leads to a new set of states. */
export const STEPS_PER_CHAR: number = 128;
export const MAX_STEPS: number = 100_000_000;
export const MAX_EVALUATION_LEVELS: number = 512;

export const MAX_MESSAGE_CHARS: number = 600;
export const MAX_PATH_SEGMENT_CHARS: number = 80;
