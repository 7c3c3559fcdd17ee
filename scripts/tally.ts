import type { Reporter, TestModule } from "vitest/node";

/** Ends the run with the plain line `N passed, N failed`. */
export default class Tally implements Reporter {
  onTestRunEnd(modules: readonly TestModule[], unhandled: readonly unknown[]): void {
    const tests = (state: "passed" | "failed") => modules.flatMap((module) => [...module.children.allTests(state)]);
    // A file that does not load, or a hook that throws, fails no test of its own.
    const suites = modules.flatMap((module) => [module, ...module.children.allSuites()]);
    const broken = suites.filter((suite) => suite.errors().length > 0);
    const line = `${tests("passed").length} passed, ${tests("failed").length + broken.length + unhandled.length} failed`;
    process.once("exit", () => process.stdout.write(`${line}\n`));
  }
}
