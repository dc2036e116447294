interface Preview {
  text: string;
  nextIndex: number;
  /** Chunks that came before their turn. */
  readonly early: Map<number, string>;
}

/** Model text while it is generated. It is a preview: the span's final output replaces it. */
export class StreamedText {
  private readonly previews = new Map<string, Preview>();

  textOf(spanId: string): string | undefined {
    return this.previews.get(spanId)?.text || undefined;
  }

  append(spanId: string, chunkIndex: number, text: string): void {
    const preview = this.previews.get(spanId) ?? { text: "", nextIndex: 0, early: new Map() };
    this.previews.set(spanId, preview);
    if (chunkIndex < preview.nextIndex) return;
    preview.early.set(chunkIndex, text);
    while (preview.early.has(preview.nextIndex)) {
      preview.text += preview.early.get(preview.nextIndex);
      preview.early.delete(preview.nextIndex++);
    }
  }

  drop(spanId: string): void {
    this.previews.delete(spanId);
  }

  clear(): void {
    this.previews.clear();
  }
}
