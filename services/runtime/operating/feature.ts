import type { OperatingMessages, PlacementView } from "#contracts/api/operating";
import { isTenantDatabase, tenantDatabases } from "#contracts/databases";
import { MAX_DATABASE_BYTES_FOR_CALLS } from "#contracts/limits";
import type { Refused } from "#contracts/reasons";
import { readHead } from "#store/move";
import { earlierDatabases } from "#store/segments";
import type { Context, Handlers, Services } from "../context.ts";
import { cancelMove, moveOneStep } from "./move.ts";
import { afterRestore } from "./restored.ts";
import { storageOf } from "./storage.ts";

async function placementView({ scope, placement }: Services): Promise<PlacementView> {
  const { database, move } = placement.stored;
  const [head, earlier] = await Promise.all([readHead(scope), earlierDatabases(scope)]);
  const progress = move && { to: move.to, step: move.step, rows: move.rows };
  return { exists: head !== null, database, earlier, move: progress, auditRows: head?.seq ?? 0 };
}

/** Two operators, or a request and its retry, take their steps one after another. */
function inTurn(services: Services, act: () => Promise<Refused | null>): Promise<PlacementView | Refused> {
  return services.turns.take("the move", async () => (await act()) ?? placementView(services));
}

const unguarded: Handlers<keyof OperatingMessages, Context> = {
  "placement.get": placementView,
  "placement.move": (context, { to }) => inTurn(context, () => moveOneStep(context, to)),
  "placement.cancel": (context) => inTurn(context, () => cancelMove(context)),
  "placement.databases": ({ env, scope }) =>
    Promise.all(
      tenantDatabases(Object.keys(env).filter(isTenantDatabase).length).map(async (database) => ({
        database,
        ...(await storageOf(env, scope.beside(database))),
      })),
    ),
  "workspace.restored": afterRestore,
};

const guarded: Handlers<"storage.get"> = {
  async "storage.get"({ env, scope }) {
    const { state, bytes } = await storageOf(env, scope);
    return { state, usedPercent: Math.floor((100 * bytes) / MAX_DATABASE_BYTES_FOR_CALLS) };
  },
};

export const operating = { guarded, unguarded } as const;
