// A program, run by build.ts: wrangler is slow to load and writes to standard output, so it gets its own process.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { V4WorkerOptionsShape } from "miniflare";
import { unstable_getMiniflareWorkerOptions, unstable_readConfig, unstable_splitSqlQuery } from "wrangler";
import type { Migration } from "./migrate.ts";
import { configPath, SERVICES, type Service } from "./services.ts";

export interface Description {
  service: Service;
  options: V4WorkerOptionsShape & { name: string };
  databases: { binding: string; migrations: Migration[] }[];
}

function describe(service: Service): Description {
  const path = configPath(service);
  const config = unstable_readConfig({ config: path });
  const { modulesRules: _, rootPath: __, ...options } = unstable_getMiniflareWorkerOptions(config).workerOptions;
  const databases: { binding: string; migrations_dir?: string }[] = config.d1_databases;
  return {
    service,
    // Only the file's own variables: a .dev.vars beside it may hold secrets, which must stay out of the cache.
    options: { ...options, name: config.name ?? service, bindings: config.vars },
    databases: databases.map(({ binding, migrations_dir = "migrations" }) => ({
      binding,
      migrations: readMigrations(resolve(dirname(path), migrations_dir)),
    })),
  };
}

function readMigrations(folder: string): Migration[] {
  return readdirSync(folder)
    .filter((name) => name.endsWith(".sql"))
    .sort()
    .map((name) => ({ name, statements: unstable_splitSqlQuery(readFileSync(join(folder, name), "utf8")) }));
}

writeFileSync(String(process.argv[2]), JSON.stringify(SERVICES.map(describe)));
