// The server may be under a path prefix. Paths in the page's code leave it out, and it is added at the edges.

const written = globalThis.document?.querySelector<HTMLMetaElement>('meta[name="runtower-root"]')?.content ?? "";

/** Such as "/tower", or empty. */
export const ROOT: string = written.startsWith("/") ? written.slice(0, -1) : "";

/** The page's path, without the prefix or a trailing slash. */
export function currentPath(): string {
  const path = location.pathname.replace(/\/+$/, "");
  return (`${path}/`.startsWith(`${ROOT}/`) ? path.slice(ROOT.length) : path) || "/";
}
