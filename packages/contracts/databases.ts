import type { WorkspaceRef } from "./identity.ts";

/** Tenant databases are bound as `TENANT`, `TENANT_2`, `TENANT_3` and so on. */
export const FIRST_TENANT_DATABASE = "TENANT";

export function tenantDatabases(count: number): string[] {
  return Array.from({ length: count }, (_, at) => FIRST_TENANT_DATABASE + (at === 0 ? "" : `_${at + 1}`));
}

export function isTenantDatabase(binding: string): boolean {
  return /^TENANT(_[1-9]\d*)?$/.test(binding);
}

/** What the gateway asks of identity for the operator. */
export interface PlacementService {
  /** One page of all workspaces, in the order of their ids. */
  listPlacements(after: string): Promise<WorkspaceRef[]>;
  recordPlacement(workspace: string, database: string): Promise<void>;
}
