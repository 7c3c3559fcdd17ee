import { ChevronLeft } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";
import { href, useQueryState } from "../data/query.ts";

interface Heading {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page({
  title,
  about,
  actions,
  back,
  children,
}: Heading & { back?: [to: string, text: string] }): ReactNode {
  useEffect(() => {
    document.title = `${title} · Postern`;
  }, [title]);
  return (
    <div className="page stack">
      <div>
        {back && (
          <Link className="back small" href={back[0]}>
            <ChevronLeft /> {back[1]}
          </Link>
        )}
        <div className="page-head">
          <div className="page-title">
            <h1>{title}</h1>
            {about && <p className="quiet">{about}</p>}
          </div>
          {actions && <div className="row">{actions}</div>}
        </div>
      </div>
      {children}
    </div>
  );
}

export function Card({ title, about, actions, children }: Heading): ReactNode {
  return (
    <section className="card">
      <div className="card-head">
        <div className="card-title">
          <h2>{title}</h2>
          {about && <p className="quiet small">{about}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

/** Each tab is a link, with `?tab=` in the URL. */
export function Tabs({ tabs }: { tabs: Record<string, [text: string, content: ReactNode]> }): ReactNode {
  const [{ tab: asked }] = useQueryState();
  const all = Object.entries(tabs);
  const [shown, [, content] = []] = all.find(([name]) => name === asked) ?? all[0] ?? [];
  return (
    <>
      <nav className="tabs" aria-label="Parts of this page">
        {all.map(([name, [text]]) => (
          <Link
            key={name}
            className="tab"
            href={href(location.pathname, { tab: name })}
            aria-current={name === shown ? "page" : undefined}
          >
            {text}
          </Link>
        ))}
      </nav>
      <div key={shown} className="stack">
        {content}
      </div>
    </>
  );
}
