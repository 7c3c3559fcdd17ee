/** What a driver says about the addresses that it may reach. */
export type Reach = Record<never, never>;
