import { eq } from "drizzle-orm";
import type { WorkspaceRef } from "#contracts/identity";
import { randomId } from "#sealing/hash";
import type { Directory } from "./database.ts";
import { organisations, workspaces } from "./schema.ts";

export async function createOrganisation(directory: Directory, name: string): Promise<WorkspaceRef> {
  const organisationId = randomId("org");
  const workspace = { id: randomId("wsp"), environment: "production", database: "TENANT" };
  await directory.batch([
    directory.insert(organisations).values({ id: organisationId, name }),
    directory.insert(workspaces).values({ ...workspace, organisationId }),
  ]);
  return { ...workspace, organisation: name };
}

export async function findWorkspace(directory: Directory, id: string): Promise<WorkspaceRef | null> {
  const { environment, database } = workspaces;
  const found = await directory
    .select({ id: workspaces.id, organisation: organisations.name, environment, database })
    .from(workspaces)
    .innerJoin(organisations, eq(organisations.id, workspaces.organisationId))
    .where(eq(workspaces.id, id))
    .get();
  return found ?? null;
}
