import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { type AddressInfo, connect, type Socket } from "node:net";
import { join } from "node:path";
import type { Server } from "./server";

export interface TlsProxy {
  readonly url: string;
  readonly certificateFile: string;
  readonly close: () => void;
}

/** Serves `server` under /tower, and nothing outside it. */
export async function startTlsProxy(server: Server, stripsPrefix: boolean): Promise<TlsProxy> {
  const [keyFile, certificateFile] = [join(server.dataDir, "key.pem"), join(server.dataDir, "certificate.pem")];
  const terms = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2 -subj /CN=proxy";
  const extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
  const files = ["-keyout", keyFile, "-out", certificateFile];
  execFileSync("openssl", [...`${terms} ${extensions}`.split(" "), ...files], { stdio: "pipe" });

  const port = Number(new URL(server.url).port);
  const inner = (path = ""): string => (stripsPrefix ? path.slice("/tower".length) : path);
  const proxy = createServer({ key: readFileSync(keyFile), cert: readFileSync(certificateFile) }, (asked, answer) => {
    if (!asked.url?.startsWith("/tower/")) return void answer.writeHead(404).end();
    const options = { host: "127.0.0.1", port, path: inner(asked.url), method: asked.method, headers: asked.headers };
    const onward = request(options, (reply) => reply.pipe(answer.writeHead(reply.statusCode ?? 502, reply.headers)));
    asked.pipe(onward.on("error", () => answer.destroy()));
  });
  proxy.on("upgrade", (asked, socket: Socket) => {
    if (!asked.url?.startsWith("/tower/")) return void socket.destroy();
    const onward = connect(port, "127.0.0.1").on("error", () => socket.destroy());
    const headers = Object.entries(asked.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    onward.write(`GET ${inner(asked.url)} HTTP/1.1\r\n${headers.join("")}\r\n`);
    socket.on("error", () => onward.destroy());
    socket.pipe(onward).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const url = `https://127.0.0.1:${(proxy.address() as AddressInfo).port}/tower`;
  return { url, certificateFile, close: () => proxy.close().closeAllConnections() };
}
