import { type ReactElement, useState } from "react";
import type { Attribute, SpanDetail } from "../../api/schema.gen";
import { Button } from "../../ui/Button";
import { formatCount } from "../../ui/format";
import { SearchField } from "../../ui/SearchField";
import { readableText } from "../json/print";
import { PanelSection } from "../PanelSection";
import { literalPattern } from "../text/segments";
import { AttributeList } from "./AttributeList";

const ATTRIBUTES_PER_STEP = 100;

export function AttributesTab({ detail }: { detail: SpanDetail }): ReactElement {
  const [filter, setFilter] = useState("");
  return (
    <>
      <SearchField
        label="Filter attributes"
        value={filter}
        onChange={setFilter}
        onKeyDown={(event) => event.key === "Escape" && filter !== "" && event.stopPropagation()}
      />
      <AttributeGroup title="Span" attributes={detail.attributes} filter={filter} />
      <AttributeGroup title="Resource" attributes={detail.resource} filter={filter} />
    </>
  );
}

function AttributeGroup(props: { title: string; attributes: readonly Attribute[]; filter: string }): ReactElement {
  const { title, attributes, filter } = props;
  const [shown, setShown] = useState(ATTRIBUTES_PER_STEP);
  const pattern = literalPattern(filter);
  const matching = attributes.filter(
    ({ key, value, type }) =>
      pattern.test(key) || pattern.test(value) || (type === "json" && pattern.test(readableText(value))),
  );
  const total = formatCount(attributes.length);
  return (
    <PanelSection title={title} note={filter === "" ? total : `${formatCount(matching.length)} of ${total}`}>
      {matching.length === 0 ? (
        <p className="quiet">{attributes.length === 0 ? "None were sent." : "None match."}</p>
      ) : (
        <AttributeList attributes={matching.slice(0, shown)} />
      )}
      {shown < matching.length && (
        <Button onClick={() => setShown(shown + ATTRIBUTES_PER_STEP)}>
          Show more ({formatCount(matching.length - shown)} left)
        </Button>
      )}
    </PanelSection>
  );
}
