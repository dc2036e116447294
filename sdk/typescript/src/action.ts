// The arguments of a gated call: what the operator is shown is what runs.

import { inspect } from "node:util";

const WHOLE = { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Number.POSITIVE_INFINITY };

/** Copies arrays and plain objects. Other objects may stand for a resource, so they are kept, and compared later. */
export function detached<T>(value: T): T {
  if (Array.isArray(value)) return value.map(detached) as T;
  if (!isPlain(value)) return value;
  return { ...value, ...Object.fromEntries(Object.entries(value).map(([key, item]) => [key, detached(item)])) };
}

/** JSON text where that loses nothing, with every digit of a BigInt. Anything else is written as Node prints it. */
export function describe(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (Array.isArray(value)) return `[${Array.from(value, describe).join(",")}]`;
  if (isPlain(value)) {
    const fields = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${describe(item)}`);
    return `{${fields.join(",")}}`;
  }
  const isJson = value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  // Node prints only the first 50 bytes of a Buffer.
  return JSON.stringify(isJson ? value : inspect(Buffer.isBuffer(value) ? new Uint8Array(value) : value, WHOLE));
}

function isPlain(value: unknown): value is object {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}
