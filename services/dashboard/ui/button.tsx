import { useMutation } from "@tanstack/react-query";
import type { ComponentProps, ReactNode } from "react";
import { useWorkspace } from "../data/workspace.ts";
import { toast } from "./toast.tsx";

export type Look = "primary" | "danger" | "subtle" | "";

/** A busy button keeps the focus, which a disabled one would lose. */
type Props = ComponentProps<"button"> & { look?: Look; busy?: boolean };

export function Button({ look = "", busy, onClick, ...rest }: Props): ReactNode {
  const click: typeof onClick = busy ? (event) => event.preventDefault() : onClick;
  return <button type="button" className={`button ${look}`} aria-disabled={busy} onClick={click} {...rest} />;
}

/** A button that makes one change, and says how it went. */
export function Action({ run, done, ...rest }: Props & { run(): Promise<unknown>; done?: string }): ReactNode {
  const action = useMutation({
    mutationFn: run,
    onSuccess: () => done && toast(done),
    onError: (error) => toast(error.message, "bad"),
  });
  return <Button {...rest} busy={action.isPending} onClick={() => action.mutate()} />;
}

/** Hides what the API would refuse to an auditor or a member. */
export function ForAdmins({ children }: { children: ReactNode }): ReactNode {
  return useWorkspace().isAdmin && children;
}

interface SegmentsProps<Value> {
  label: string;
  value: Value | null | undefined;
  options: readonly (readonly [value: Value, text: string, tone?: string])[];
  onChange(value: NoInfer<Value>): void;
  disabled?: boolean;
}

export function Segments<Value extends string>(props: SegmentsProps<Value>): ReactNode {
  return (
    <fieldset className="segments" aria-label={props.label} disabled={props.disabled}>
      {props.options.map(([value, text, tone = ""]) => (
        <button
          key={value}
          type="button"
          className={`segment ${tone}`}
          aria-pressed={value === props.value}
          onClick={() => props.onChange(value)}
        >
          {text}
        </button>
      ))}
    </fieldset>
  );
}
