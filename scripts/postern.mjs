#!/usr/bin/env node
import { bootstrap } from "./bootstrap.mjs";

await bootstrap("postern", process.argv.slice(2), process.cwd());
