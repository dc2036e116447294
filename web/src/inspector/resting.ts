import { createContext } from "react";

/** Set while a coding agent waits for its user: the Unix millisecond of its last work, at which open spans' timers stop. */
export const RestingSince = createContext<number | undefined>(undefined);
