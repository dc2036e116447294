import { createHash } from "node:crypto";
import react from "@vitejs/plugin-react";
import { build, type Plugin, type Rollup } from "vite";
import { defineConfig } from "vitest/config";

/** Every page needs these, but the browser would learn of each only from the file before it. */
function preloadShell(): Plugin {
  return {
    name: "preload-shell",
    transformIndexHtml: (_html, { bundle = {} }) =>
      Object.keys(bundle).flatMap((file) => {
        const link = (attrs: Record<string, string>) => [
          { tag: "link", attrs: { ...attrs, href: `./${file}`, crossorigin: true }, injectTo: "head" as const },
        ];
        if (/\/mount-.*\.js$/.test(file)) return link({ rel: "modulepreload" });
        if (/\/mount-.*\.css$/.test(file)) return link({ rel: "stylesheet" });
        return /\/inter-latin-wght-/.test(file) ? link({ rel: "preload", as: "font" }) : [];
      }),
  };
}

/** Adds export.html: the run page with its code, styles and fonts inside. The server appends a run to it. */
function exportViewer(): Plugin {
  return {
    name: "export-viewer",
    apply: "build",
    async generateBundle() {
      const [{ output }] = (await build({
        configFile: false,
        logLevel: "warn",
        plugins: [react()],
        define: { "process.env.NODE_ENV": '"production"' },
        build: {
          target: "es2023",
          write: false,
          lib: { entry: "src/export/viewer.tsx", formats: ["iife"], name: "viewer" },
        },
      })) as Rollup.RollupOutput[];
      const styles = output.map((file) => (file.type === "asset" ? file.source : "")).join("");
      // Either would change where the HTML parser thinks that the script ends.
      const code = output[0].code.replace(/<(?=!--|\/script)/gi, "\\x3c");
      const hash = createHash("sha256").update(code).digest("base64");
      const policy = `default-src 'none'; script-src 'sha256-${hash}'; style-src 'unsafe-inline'; font-src data:; img-src data: blob:; base-uri 'none'; form-action 'none'`;
      const source = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover">
<meta name="color-scheme" content="light dark">
<meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,">
<title>Runtower</title>
<style>${styles}</style>
<script type="module">${code}</script>
<div id="root"><noscript>This exported run needs JavaScript. It makes no network request.</noscript></div>
`;
      this.emitFile({ type: "asset", fileName: "export.html", source });
    },
  };
}

export default defineConfig({
  // The server may be under a path prefix, which it writes into index.html in place of each "./".
  base: "./",
  plugins: [react(), preloadShell(), exportViewer()],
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
