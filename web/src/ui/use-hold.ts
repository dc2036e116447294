import { type DOMAttributes, useState } from "react";

export interface Hold {
  readonly isHeld: boolean;
  /** For the element around the rows. */
  readonly holders: DOMAttributes<HTMLElement>;
}

/** Whether the pointer or the focus is among some rows, which must then not move. Focus in a table's head is not. */
export function useHold(): Hold {
  const [isPointedAt, setPointedAt] = useState(false);
  const [hasFocus, setHasFocus] = useState(false);
  return {
    isHeld: isPointedAt || hasFocus,
    holders: {
      onPointerEnter: () => setPointedAt(true),
      onPointerLeave: () => setPointedAt(false),
      onFocus: (event) => setHasFocus(event.target.closest("thead") === null),
      onBlur: () => setHasFocus(false),
    },
  };
}
