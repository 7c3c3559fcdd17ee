import { lazy, type ReactNode, Suspense, useState } from "react";
import type { Input } from "#contracts/api/operations";
import { SLOW_MS, useRead } from "../data/workspace.ts";
import { Segments } from "../ui/button.tsx";
import { Card } from "../ui/page.tsx";
import { Empty, Loaded, Loading } from "../ui/states.tsx";
import { duration, number } from "../ui/words.ts";

const Charts = lazy(() => import("./charts.tsx"));

export type Period = Input<"insights.activity">["period"];

const PERIODS = [
  ["hour", "Hour"],
  ["day", "Day"],
  ["week", "Week"],
] as const;

export function Activity(): ReactNode {
  const [period, setPeriod] = useState<Period>("day");
  const activity = useRead("insights.activity", { period }, { everyMs: SLOW_MS, keep: true });
  const from = activity.data?.countedFrom;
  return (
    <Card
      title="Activity"
      about={from && `Counted from ${new Date(from).toLocaleString()}. The audit has everything earlier.`}
      actions={<Segments label="Period" value={period} options={PERIODS} onChange={setPeriod} />}
    >
      <Loaded query={activity}>
        {({ total, steps }) => {
          const calls = total.allowed + total.asked + total.denied;
          if (calls === 0)
            return (
              <Empty title={`No calls in the last ${period}`}>
                Calls, decisions and latency appear here once an agent connects.
              </Empty>
            );
          const stats = {
            Calls: number(calls),
            Allowed: number(total.allowed),
            Asked: number(total.asked),
            Denied: number(total.denied),
            Failed: number(total.failed),
            "Median latency": total.latency ? duration(total.latency.median) : "–",
          };
          return (
            <>
              <dl className="stats">
                {Object.entries(stats).map(([name, value]) => (
                  <div key={name}>
                    <dt className="quiet small">{name}</dt>
                    <dd>{value}</dd>
                  </div>
                ))}
              </dl>
              <Suspense fallback={<Loading />}>
                <Charts steps={steps} period={period} />
              </Suspense>
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
