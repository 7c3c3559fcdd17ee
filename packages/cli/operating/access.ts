import { Option } from "commander";
import { ApiError, reach } from "#client/api";
import type { OperatorRoutes } from "#contracts/api/operating";
import type { WorkspaceRef } from "#contracts/identity";
import { OPERATOR_PATH } from "#contracts/operator";
import type { Context } from "../context.ts";
import { DEFAULT_DEPLOYMENT_DIR, keysPathIn, readFolder, readSecretsIn } from "../deploy/folder.ts";
import { localAccess } from "../dev/running.ts";
import { Failure } from "../failure.ts";

export type OperatorApi = <Path extends keyof OperatorRoutes>(
  path: Path,
  input: OperatorRoutes[Path][0],
) => Promise<OperatorRoutes[Path][1]>;

export interface OperatorAccess {
  url: string;
  token: string;
  /** Holds keys.json and settings.json. */
  folder: string;
  deployed: boolean;
}

/** For every operator's command. Without it they act on the local instance. */
export function deploymentOption(): Option {
  const help = "act on the deployment that has this folder, not on the local instance";
  return new Option("--deployment [dir]", help).preset(DEFAULT_DEPLOYMENT_DIR);
}

export async function operatorAccess(context: Context, deployment: string | undefined): Promise<OperatorAccess> {
  const folder = deployment ?? context.dataDir();
  const url = deployment === undefined ? await localUrl(folder) : (await readFolder(folder))?.deployment.url;
  if (url === undefined) throw new Failure(`There is no deployment in ${folder}`);
  const token = (await readSecretsIn(folder)).OPERATOR_TOKEN;
  if (!token) throw new Failure(`${keysPathIn(folder)} has no OPERATOR_TOKEN`);
  return { url, token, folder, deployed: deployment !== undefined };
}

async function localUrl(folder: string): Promise<string> {
  const { url } = await localAccess(folder, undefined).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(`No Postern is running on ${folder}. For a deployed one, add --deployment`);
  });
  return url;
}

export function operatorApi({ url, token }: { url: string; token: string }): OperatorApi {
  return async (path, input) => {
    const response = await reach(new URL(OPERATOR_PATH + path, url), {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(input),
    });
    if (!response.ok) throw await ApiError.from(response);
    return (await response.json()) as never;
  };
}

export async function* allWorkspaces(operator: OperatorApi): AsyncGenerator<WorkspaceRef> {
  for (let after: string | undefined = ""; after !== undefined; ) {
    const page: WorkspaceRef[] = await operator("/workspaces", { after });
    yield* page;
    after = page.at(-1)?.id;
  }
}
