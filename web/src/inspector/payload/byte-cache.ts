/** Keeps the most recently used values that fit a budget of bytes. */
export class ByteCache<Value> {
  /** A map keeps its order of insertion, so the first entry is the least recently used. */
  private readonly entries = new Map<string, { value: Value; bytes: number }>();
  private heldBytes = 0;

  constructor(private readonly budgetBytes: number) {}

  get bytes(): number {
    return this.heldBytes;
  }

  get(key: string): Value | undefined {
    const entry = this.entries.get(key);
    if (entry === undefined) return undefined;
    this.entries.delete(key);
    this.entries.set(key, entry);
    return entry.value;
  }

  /** A value above the whole budget is not kept, and evicts nothing. */
  set(key: string, value: Value, bytes: number): void {
    this.delete(key);
    if (bytes > this.budgetBytes) return;
    this.entries.set(key, { value, bytes });
    this.heldBytes += bytes;
    for (const oldest of this.entries.keys()) {
      if (this.heldBytes <= this.budgetBytes) break;
      this.delete(oldest);
    }
  }

  clear(): void {
    this.entries.clear();
    this.heldBytes = 0;
  }

  private delete(key: string): void {
    this.heldBytes -= this.entries.get(key)?.bytes ?? 0;
    this.entries.delete(key);
  }
}
