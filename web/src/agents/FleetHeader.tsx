import type { ReactElement, ReactNode } from "react";
import { Link } from "../app/router";
import { activityHref, directoryHref, usePlace } from "./place";
import "./agents.css";

/** The head of the two pages that are about all agents. `children` are its controls. */
export function FleetHeader({ on, children }: { on: "directory" | "activity"; children: ReactNode }): ReactElement {
  const place = usePlace();
  return (
    <div className="agent-header">
      <h1>{on === "directory" ? "Agents" : "Agent activity"}</h1>
      <Link className="fleet-link" href={on === "directory" ? activityHref(place) : directoryHref(place)}>
        {on === "directory" ? "Activity of all agents" : "Directory of agents"}
      </Link>
      {children}
    </div>
  );
}
