import type { ReactNode } from "react";
import type { DiscoveryReport } from "#contracts/api/connections";
import { Notice } from "../ui/states.tsx";
import { Visible } from "../ui/text.tsx";
import { count, number } from "../ui/words.ts";

export function Report({ report }: { report: DiscoveryReport }): ReactNode {
  const { found, added, changed, removed, skipped, problem } = report;
  if (problem && found === 0) return null;
  return (
    <Notice tone={skipped.length > 0 ? "warn" : "good"}>
      <p>
        Found {number(found)}: {number(added.length)} new, {number(changed.length)} changed, {number(removed.length)}{" "}
        gone.
      </p>
      {skipped.length > 0 && (
        <details>
          <summary>{count(skipped.length, "operation")} skipped</summary>
          <ul className="stack tight">
            {[...Map.groupBy(skipped, ({ reason }) => reason)].map(([reason, group]) => (
              <li key={reason}>
                <strong>
                  <Visible text={reason} />
                </strong>
                <p>
                  <code>
                    <Visible text={group.map(({ name }) => name).join(", ")} />
                  </code>
                </p>
              </li>
            ))}
          </ul>
        </details>
      )}
    </Notice>
  );
}
