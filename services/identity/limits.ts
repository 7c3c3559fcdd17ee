const MINUTE = 60;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

export const ACCESS_TOKEN_SECONDS: number = HOUR;
export const REFRESH_TOKEN_SECONDS: number = 30 * DAY;
/** For this long, a spent refresh token gets the same answer again instead of counting as stolen. */
export const REFRESH_REUSE_SECONDS: number = 30;
export const BROWSER_SESSION_SECONDS: number = 12 * HOUR;
export const UNUSED_CLIENT_SECONDS: number = 30 * DAY;
export const MAX_PERSONAL_TOKEN_SECONDS: number = 3650 * DAY;
export const MAX_FAILED_SIGN_INS: number = 20;
export const SIGN_IN_WINDOW_SECONDS: number = 10 * MINUTE;
export const MIN_PASSWORD_CHARS: number = 8;
export const MAX_PASSWORD_CHARS: number = 1024;
export const MAX_CLIENT_NAME_CHARS: number = 200;
export const MIN_AUTH_SECRET_CHARS: number = 32;
export const MAX_BODY_BYTES: number = 64 * 1024;
