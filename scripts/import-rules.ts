import { globSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";

/** Static, dynamic and type imports, and re-exports. Only `./`, `../` and `#` can name a file of this project. */
const IMPORT = /\b(?:from|import|require)\s*\(?\s*["'`]([.#][^"'`\n]*)["'`]/g;

/** Each import under `root` that crosses a boundary of the architecture, as `file:line: rule`. */
export function brokenImportRules(root: string): string[] {
  const aliases: Record<string, string> = JSON.parse(readFileSync(join(root, "package.json"), "utf8")).imports;
  const files = globSync("{services,packages}/**/*.{ts,tsx,mts,js,mjs}", { cwd: root, exclude: ["**/.wrangler"] });
  return files.sort().flatMap((file) => {
    const text = readFileSync(join(root, file), "utf8");
    return [...text.matchAll(IMPORT)].flatMap(({ 1: specifier = "", index }) => {
      const rule = ruleBroken(file, locate(file, specifier, aliases));
      return rule ? [`${file}:${text.slice(0, index).split("\n").length}: ${rule} (${specifier})`] : [];
    });
  });
}

function locate(file: string, specifier: string, aliases: Record<string, string>): string {
  for (const [pattern, target] of Object.entries(aliases)) {
    const prefix = pattern.replace("*", "");
    if (specifier.startsWith(prefix)) return posix.normalize(target.replace("*", specifier.slice(prefix.length)));
  }
  return posix.join(posix.dirname(file), specifier);
}

function ruleBroken(file: string, target: string): string | null {
  const [fromKind, from] = file.split("/");
  const [toKind, to] = target.split("/");
  if (fromKind === toKind && from === to) return null;
  if (toKind === "services") {
    return fromKind === "services" ? "services never import each other" : "packages never import services";
  }
  if (/\.test\.\w+$/.test(file)) return null;
  if (toKind === "packages" && to === "cli") return "the command line runs on Node, and only tests import it";
  if (toKind === "test") return "only tests import from test/";
  return null;
}
