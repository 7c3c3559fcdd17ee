import { type Change, diffLines, diffWordsWithSpace } from "diff";
import type { ReactNode } from "react";
import { Visible } from "./text.tsx";

/** Past this, two texts are shown whole instead of holding the page up. */
const MAX_DIFF_MS = 500;

/** Runs of lines, each as it was and as it is. */
function pairUp(before: string, after: string): [string, string][] {
  const changes = diffLines(before, after, { timeout: MAX_DIFF_MS });
  if (!changes) return [[before, after]];
  return changes.flatMap(({ value, added, removed }, at): [string, string][] => {
    if (removed) return [[value, changes[at + 1]?.added ? (changes[at + 1]?.value ?? "") : ""]];
    if (added) return changes[at - 1]?.removed ? [] : [["", value]];
    return [[value, value]];
  });
}

function Side({
  text,
  words,
  side,
}: {
  text: string;
  words: Change[] | undefined;
  side: "added" | "removed";
}): ReactNode {
  const Mark = side === "added" ? "ins" : "del";
  const own = words?.filter((word) => word[side] || !(word.added || word.removed)) ?? [{ value: text, [side]: true }];
  return (
    <td className={text && (side === "added" ? "good" : "bad")}>
      {own.map((word, at) =>
        side in word && word[side] ? (
          <Mark key={at}>
            <Visible text={word.value} />
          </Mark>
        ) : (
          <Visible key={at} text={word.value} />
        ),
      )}
    </td>
  );
}

export function SideBySide({
  before,
  after,
  names,
}: {
  before: string;
  after: string;
  names: [string, string];
}): ReactNode {
  return (
    <table className="diff">
      <thead>
        <tr>
          <th>{names[0]}</th>
          <th>{names[1]}</th>
        </tr>
      </thead>
      <tbody>
        {pairUp(before, after).map(([left, right], at) => {
          const same = (
            <td className="quiet">
              <Visible text={left} />
            </td>
          );
          const words = left === right ? undefined : diffWordsWithSpace(left, right, { timeout: MAX_DIFF_MS });
          return (
            <tr key={at}>
              {left === right ? same : <Side text={left} words={words} side="removed" />}
              {left === right ? same : <Side text={right} words={words} side="added" />}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

const LINE_TONES: Record<string, string> = { "+": "good", "-": "bad", "@": "quiet" };

/** A unified diff from the API, without its two file names. */
export function Patch({ diff }: { diff: string }): ReactNode {
  return (
    <div className="snippet">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <pre className="patch" tabIndex={0}>
        {diff
          .trimEnd()
          .split("\n")
          .slice(2)
          .map((line, at) => (
            <span key={at} className={LINE_TONES[line.charAt(0)]}>
              <Visible text={line} />
            </span>
          ))}
      </pre>
    </div>
  );
}
