import { createCipheriv } from "node:crypto";
import { crc32, deflateSync } from "node:zlib";

/** A square of fixed noise, which no compression can shrink: three bytes a pixel. */
export function noisePng(side: number): Buffer {
  const lineBytes = 1 + side * 3;
  const lines = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16)).update(
    Buffer.alloc(lineBytes * side),
  );
  // Each line starts with its filter, and 0 is none.
  for (let at = 0; at < lines.length; at += lineBytes) lines[at] = 0;
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.concat([uint32(side), uint32(side), Buffer.from([8, 2, 0, 0, 0])])),
    chunk("IDAT", deflateSync(lines, { level: 0 })),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

function chunk(type: string, data: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
