import type { ReactElement } from "react";
import type { Attribute } from "../../api/schema.gen";
import { CopyButton } from "../../ui/CopyButton";
import { formatBytes } from "../../ui/format";
import { readableText } from "../json/print";
import { ExactText } from "../text/ExactText";
import { LongText } from "../text/LongText";
import { ValueView } from "../ValueView";

/** Shorter JSON reads better on its own line than as a tree. */
const TREE_FROM_CHARACTERS = 60;

export function AttributeList({ attributes }: { attributes: readonly Attribute[] }): ReactElement {
  return (
    <dl className="attributes">
      {attributes.map(({ key, value, type, truncatedFromBytes }, index) => {
        const isTree = type === "json" && (value.length >= TREE_FROM_CHARACTERS || value.includes("\\u"));
        const isCut = truncatedFromBytes != null;
        return (
          <div key={`${key} ${index}`} className={isTree || value.length > 120 ? "attribute wide" : "attribute"}>
            <dt className="mono">
              <ExactText text={key} />
            </dt>
            <dd>
              {type === "empty" ? (
                <span className="quiet">No value</span>
              ) : isTree ? (
                <ValueView text={value} label={key} isPrefix={isCut} />
              ) : (
                <LongText text={value} previewLines={8} />
              )}
              {isCut && <p className="quiet">Truncated from {formatBytes(truncatedFromBytes)}. Raw has all of it.</p>}
              <CopyButton label={`Copy ${key}`} text={() => (type === "json" ? readableText(value) : value)} />
            </dd>
          </div>
        );
      })}
    </dl>
  );
}
