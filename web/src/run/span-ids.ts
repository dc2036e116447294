import { NONE, type Slot, withRoom } from "./columns";

export const ID_LENGTH = 16;

/** Gives each span id a slot. Ids are held as two 32-bit halves in an open-addressed hash table, not as strings. */
export class SpanIds {
  count = 0;
  private high = new Uint32Array(0);
  private low = new Uint32Array(0);
  private buckets = new Int32Array(16).fill(NONE);
  /** Senders choose ids, so a fixed hash could be made to collide. */
  private readonly seed = (Math.random() * 2 ** 32) | 0;

  find(id: string): Slot {
    if (!/^[0-9a-f]{16}$/.test(id)) return NONE;
    return this.buckets[this.bucketOf(parseHalf(id, 0), parseHalf(id, 8))];
  }

  /** The slot of the id that begins at `offset` in `text`; a new slot if the id is new. */
  intern(text: string, offset = 0): Slot {
    this.reserve(this.count + 1);
    const high = parseHalf(text, offset);
    const low = parseHalf(text, offset + 8);
    const bucket = this.bucketOf(high, low);
    if (this.buckets[bucket] === NONE) {
      this.high[this.count] = high;
      this.low[this.count] = low;
      this.buckets[bucket] = this.count++;
    }
    return this.buckets[bucket];
  }

  text(slot: Slot): string {
    return this.high[slot].toString(16).padStart(8, "0") + this.low[slot].toString(16).padStart(8, "0");
  }

  compare(left: Slot, right: Slot): number {
    return this.high[left] - this.high[right] || this.low[left] - this.low[right];
  }

  /** A test for ids that begin with these hexadecimal digits. */
  prefixTest(prefix: string): (slot: Slot) => boolean {
    const [least, most] = [prefix.padEnd(ID_LENGTH, "0"), prefix.padEnd(ID_LENGTH, "f")];
    const [leastHigh, mostHigh] = [parseHalf(least, 0), parseHalf(most, 0)];
    const [leastLow, mostLow] = [parseHalf(least, 8), parseHalf(most, 8)];
    return (slot) =>
      this.high[slot] >= leastHigh &&
      this.high[slot] <= mostHigh &&
      this.low[slot] >= leastLow &&
      this.low[slot] <= mostLow;
  }

  reserve(count: number): void {
    if (count > this.high.length) {
      this.high = withRoom(this.high, count);
      this.low = withRoom(this.low, count);
    }
    if (count * 2 <= this.buckets.length) return;
    this.buckets = new Int32Array(2 ** Math.ceil(Math.log2(count * 2))).fill(NONE);
    for (let slot = 0; slot < this.count; slot++) this.buckets[this.bucketOf(this.high[slot], this.low[slot])] = slot;
  }

  /** The bucket that holds this id, or the empty one where it belongs. */
  private bucketOf(high: number, low: number): number {
    const mask = this.buckets.length - 1;
    let bucket = mix(mix(high ^ this.seed) ^ low) & mask;
    for (;;) {
      const slot = this.buckets[bucket];
      if (slot === NONE || (this.low[slot] === low && this.high[slot] === high)) return bucket;
      bucket = (bucket + 1) & mask;
    }
  }
}

function parseHalf(text: string, offset: number): number {
  let value = 0;
  for (let index = offset; index < offset + 8; index++) {
    const code = text.charCodeAt(index);
    // Letters have bit 6 set, and their low four bits are nine short of their value.
    value = (value << 4) | ((code & 15) + 9 * (code >> 6));
  }
  return value >>> 0;
}

function mix(value: number): number {
  const spread = Math.imul(value ^ (value >>> 16), 0x9e3779b1);
  return spread ^ (spread >>> 15);
}
