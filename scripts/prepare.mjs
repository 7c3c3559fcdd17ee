// npm runs this to pack the package and to install it from git, where it runs no other script. It also runs it after
// installing a checkout's own dependencies, which needs no build: a checkout builds what it needs as it starts.
import { realpathSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { bootstrap } from "./bootstrap.mjs";

const root = realpathSync(fileURLToPath(new URL("..", import.meta.url)));
const { npm_command: command = "", npm_config_local_prefix: project = root } = process.env;

if (["pack", "publish"].includes(command) || realpathSync(project) !== root) await bootstrap("build", [], root);
