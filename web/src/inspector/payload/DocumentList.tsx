import type { ReactElement } from "react";
import type { Document } from "../../api/schema.gen";
import { KindIcon } from "../../ui/KindIcon";
import { ExactText } from "../text/ExactText";
import { LongText } from "../text/LongText";
import { ValueView } from "../ValueView";

export function DocumentList({ documents }: { documents: readonly Document[] }): ReactElement {
  return (
    <ol className="stack documents" aria-label="Retrieved documents">
      {documents.map(({ id, score, text, metadata }, index) => (
        <li key={index} className="tool-card">
          <div className="tool-card-head">
            <KindIcon kind="retrieval" />
            <span className="tool-card-title">
              <b>Document {index + 1}</b>{" "}
              <code>
                <ExactText text={id ?? ""} />
              </code>
            </span>
            {score != null && <span className="quiet figure">Score {score}</span>}
          </div>
          <LongText text={text} prose previewLines={6} />
          {metadata && <ValueView text={metadata} label={`Metadata of document ${index + 1}`} />}
        </li>
      ))}
    </ol>
  );
}
