/** For each request to an authorisation server. */
export const PROVIDER_TIMEOUT_MS: number = 15_000;
/** Longer than a refresh can take, so it runs out only on a broker that has died. */
export const REFRESH_LEASE_MS: number = 20_000;
/** A token is renewed this long before it expires, or halfway through a shorter life. */
export const RENEW_EARLY_MS: number = 60_000;
export const SIGN_IN_LIFETIME_MS: number = 15 * 60_000;
export const MAX_TOKEN_CHARS: number = 32 * 1024;
/** A Worker can wait on only so many connections at once. */
export const REVOCATIONS_AT_ONCE: number = 6;
