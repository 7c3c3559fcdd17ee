import type { CSSProperties, ReactNode } from "react";
import { Bar, CartesianGrid, ComposedChart, Line, Tooltip, XAxis, YAxis } from "recharts";
import type { Output } from "#contracts/api/operations";
import { duration, number } from "../ui/words.ts";
import type { Period } from "./activity.tsx";

type Props = { steps: Output<"insights.activity">["steps"]; period: Period };
type Series = [key: string, name: string, colour: string][];

const DECISIONS: Series = [
  ["allowed", "Allowed", "var(--chart-allowed)"],
  ["asked", "Asked", "var(--chart-asked)"],
  ["denied", "Denied", "var(--chart-denied)"],
];
const LATENCY: Series = [
  ["latency.median", "Median", "var(--chart-allowed)"],
  ["latency.p95", "95th percentile", "var(--chart-slow)"],
];

const AXIS = { tickLine: false, axisLine: false, tick: { fill: "var(--quiet)" } };
const TIP = { background: "var(--card)", border: "1px solid var(--line)", borderRadius: 8, boxShadow: "var(--float)" };

function Chart(
  props: Props & { title: string; series: Series; format(value: number): string; children: ReactNode },
): ReactNode {
  const { steps, period, title, series, format, children } = props;
  const clock = new Intl.DateTimeFormat(undefined, {
    weekday: period === "week" ? "short" : undefined,
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
  const time = (start: unknown) => clock.format(new Date(String(start)));
  return (
    <figure className="stack tight">
      <figcaption className="row small">
        <strong className="grow">{title}</strong>
        {series.map(([key, name, colour]) => (
          <span key={key} className="key quiet" style={{ "--key": colour } as CSSProperties}>
            {name}
          </span>
        ))}
      </figcaption>
      <ComposedChart responsive className="chart" data={steps} title={title} margin={{ top: 10, right: 4 }}>
        <CartesianGrid vertical={false} stroke="var(--line)" />
        <XAxis {...AXIS} dataKey="start" tickFormatter={time} minTickGap={40} />
        <YAxis {...AXIS} width="auto" allowDecimals={false} tickFormatter={format} />
        <Tooltip
          isAnimationActive={false}
          cursor={{ stroke: "var(--edge)" }}
          contentStyle={TIP}
          itemStyle={{ color: "var(--ink)", padding: 0 }}
          labelFormatter={time}
          formatter={(value) => format(Number(value))}
        />
        {children}
      </ComposedChart>
    </figure>
  );
}

export default function Charts(props: Props): ReactNode {
  return (
    <div className="split padded">
      <Chart {...props} title="Calls by decision" series={DECISIONS} format={number}>
        {DECISIONS.map(([key, name, colour]) => (
          <Bar key={key} dataKey={key} name={name} fill={colour} stackId="calls" isAnimationActive={false} />
        ))}
      </Chart>
      <Chart {...props} title="Latency" series={LATENCY} format={duration}>
        {LATENCY.map(([key, name, colour]) => (
          <Line
            key={key}
            dataKey={key}
            name={name}
            stroke={colour}
            strokeWidth={2}
            dot={{ r: 1.5, fill: colour }}
            isAnimationActive={false}
          />
        ))}
      </Chart>
    </div>
  );
}
