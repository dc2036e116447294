import react from "@vitejs/plugin-react";
import type { Plugin } from "vite";
import { defineConfig } from "vitest/config";

/** Every page needs these, but the browser would learn of each only from the file before it. */
function preloadShell(): Plugin {
  return {
    name: "preload-shell",
    transformIndexHtml: (_html, { bundle = {} }) =>
      Object.keys(bundle).flatMap((file) => {
        const link = (attrs: Record<string, string>) => [
          { tag: "link", attrs: { ...attrs, href: `/${file}`, crossorigin: true }, injectTo: "head" as const },
        ];
        if (/\/mount-.*\.js$/.test(file)) return link({ rel: "modulepreload" });
        if (/\/mount-.*\.css$/.test(file)) return link({ rel: "stylesheet" });
        return /\/inter-latin-wght-/.test(file) ? link({ rel: "preload", as: "font" }) : [];
      }),
  };
}

export default defineConfig({
  plugins: [react(), preloadShell()],
  // The content policy allows fonts only from the server itself, so nothing may become a data URL.
  build: {
    target: "es2023",
    assetsInlineLimit: 0,
    emptyOutDir: true,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
  },
  test: { include: ["src/**/*.test.{ts,tsx}"], testTimeout: 60_000 },
});
