// Every npm script starts here: `node scripts/run.mjs TASK [ARGS]`. This folder's .mjs files must run on Node 20.
import { bootstrap } from "./bootstrap.mjs";

const [task = "", ...args] = process.argv.slice(2);

// npm runs a script in the checkout's root, but a path on the command line is relative to where it was typed.
const typedIn = task === "postern" && process.env.npm_lifecycle_script?.includes("scripts/run.mjs postern");
await bootstrap(task, args, (typedIn && process.env.INIT_CWD) || process.cwd());
