import { useParentSize } from "@visx/responsive";
import { scaleBand, scaleLinear } from "@visx/scale";
import { BarStack, LinePath } from "@visx/shape";
import { type CSSProperties, type ReactNode, useState } from "react";
import type { Output } from "#contracts/api/operations";
import { duration, number } from "../ui/words.ts";
import type { Period } from "./activity.tsx";

type Step = Output<"insights.activity">["steps"][number];
type Props = { steps: Step[]; period: Period };
type Series = { name: string; colour: string; of(step: Step): number | undefined };

const DECISIONS: Series[] = [
  { name: "Allowed", colour: "var(--chart-allowed)", of: ({ allowed }) => allowed },
  { name: "Asked", colour: "var(--chart-asked)", of: ({ asked }) => asked },
  { name: "Denied", colour: "var(--chart-denied)", of: ({ denied }) => denied },
];
const LATENCY: Series[] = [
  { name: "Median", colour: "var(--chart-allowed)", of: ({ latency }) => latency?.median },
  { name: "95th percentile", colour: "var(--chart-slow)", of: ({ latency }) => latency?.p95 },
];

const [HEIGHT, TOP, BOTTOM, LEFT] = [180, 10, 156, 48];
const LABELS_ACROSS = 4;

interface ChartProps extends Props {
  title: string;
  series: Series[];
  stacked?: boolean;
  format(value: number): string;
}

function Chart({ steps, period, title, series, stacked, format }: ChartProps): ReactNode {
  const { parentRef, width } = useParentSize({ debounceTime: 0 });
  const [pointed, setPointed] = useState<Step>();
  const clock = new Intl.DateTimeFormat(undefined, {
    weekday: period === "week" ? "short" : undefined,
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
  const time = ({ start }: Step) => clock.format(new Date(start));
  const peak = (step: Step) =>
    series.map(({ of }) => of(step) ?? 0).reduce((a, b) => (stacked ? a + b : Math.max(a, b)));
  const x = scaleBand({ domain: steps.map(({ start }) => start), range: [LEFT, Math.max(LEFT, width)], padding: 0.25 });
  const y = scaleLinear({ domain: [0, Math.max(4, ...steps.map(peak))], range: [BOTTOM, TOP] }).nice(4);
  const middle = ({ start }: Step) => (x(start) ?? 0) + x.bandwidth() / 2;
  const every = Math.ceil(steps.length / LABELS_ACROSS);

  return (
    <figure className="stack tight">
      <figcaption className="row small">
        <strong className="grow">{pointed ? time(pointed) : title}</strong>
        {series.map(({ name, colour, of }) => {
          const value = pointed && of(pointed);
          return (
            <span key={name} className="key quiet" style={{ "--key": colour } as CSSProperties}>
              {name} {value !== undefined && format(value)}
            </span>
          );
        })}
      </figcaption>
      <div ref={parentRef} className="chart">
        <svg
          width={width}
          height={HEIGHT}
          role="img"
          aria-label={`${title} over the last ${period}`}
          onPointerLeave={() => setPointed(undefined)}
        >
          {y.ticks(4).map((tick) => (
            <g key={tick} transform={`translate(0 ${y(tick)})`}>
              <line x1={LEFT} x2={width} stroke="var(--line)" />
              <text x={LEFT - 8} dy="0.35em" textAnchor="end">
                {format(tick)}
              </text>
            </g>
          ))}
          {steps.map(
            (step, at) =>
              at % every === 1 && (
                <text key={step.start} x={middle(step)} y={HEIGHT - 6} textAnchor="middle">
                  {time(step)}
                </text>
              ),
          )}
          {stacked ? (
            <BarStack
              data={steps}
              keys={series.map((_, at) => at)}
              value={(step, at) => series[at]?.of(step) ?? 0}
              color={(at) => series[at]?.colour ?? ""}
              x={({ start }) => start}
              xScale={x}
              yScale={y}
            />
          ) : (
            series.map(({ name, colour, of }) => {
              const measured = steps.filter((step) => of(step) !== undefined);
              return (
                <g key={name} fill={colour}>
                  <LinePath
                    data={steps}
                    defined={(step) => measured.includes(step)}
                    x={middle}
                    y={(step) => y(of(step) ?? 0)}
                    stroke={colour}
                    strokeWidth={2}
                  />
                  {measured.map((step) => (
                    <circle key={step.start} cx={middle(step)} cy={y(of(step) ?? 0)} r={2.5} />
                  ))}
                </g>
              );
            })
          )}
          {steps.map((step) => (
            <rect
              key={step.start}
              className="chart-step"
              x={middle(step) - x.step() / 2}
              y={TOP}
              width={x.step()}
              height={BOTTOM - TOP}
              onPointerEnter={() => setPointed(step)}
            />
          ))}
        </svg>
      </div>
    </figure>
  );
}

export default function Charts(props: Props): ReactNode {
  return (
    <div className="split padded charts">
      <Chart {...props} stacked title="Calls by decision" series={DECISIONS} format={number} />
      <Chart {...props} title="Latency" series={LATENCY} format={duration} />
    </div>
  );
}
