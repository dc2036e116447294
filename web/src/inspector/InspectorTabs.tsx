import { type ReactElement, useId } from "react";
import type { PayloadKind, SpanDetail } from "../api/schema.gen";
import { Tabs, tabPanelProps } from "../ui/Tabs";
import { NotPermitted } from "./payload/NotPermitted";
import type { InspectorTab, SpanInspectorProps } from "./SpanInspector";
import { availableTabs, defaultTab, TAB_LABELS } from "./tab-choice";
import { AttributesTab } from "./tabs/AttributesTab";
import { ErrorTab } from "./tabs/ErrorTab";
import { EventsTab } from "./tabs/EventsTab";
import { OverviewTab } from "./tabs/OverviewTab";
import { PayloadSection } from "./tabs/PayloadSection";
import { RawTab } from "./tabs/RawTab";
import "./tabs/tabs.css";

type InspectorTabsProps = SpanInspectorProps & { readonly detail: SpanDetail };

export function InspectorTabs(props: InspectorTabsProps): ReactElement {
  const { detail, tab, onTabChange, canReadPayloads, streamedText } = props;
  const panelId = useId();
  const tabs = availableTabs(detail);
  const selected = tab && tabs.includes(tab) ? tab : defaultTab(detail, canReadPayloads, Boolean(streamedText));
  return (
    <>
      <div className="inspector-tabs">
        <Tabs
          label="Span details"
          tabs={tabs.map((id) => ({ id, label: TAB_LABELS[id] }))}
          selected={selected}
          onSelect={onTabChange}
          panelId={panelId}
        />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it is a tab panel, and a keyboard must be able to scroll it. */}
      <div key={selected} className="inspector-panel" tabIndex={0} {...tabPanelProps(panelId, selected)}>
        <Panel {...props} tab={selected} />
      </div>
    </>
  );
}

function Panel(props: InspectorTabsProps & { tab: InspectorTab }): ReactElement {
  const { detail, tab, canReadPayloads, redactionVersion, streamedText, onSelect } = props;
  const { span } = detail;
  const payload = (kind: PayloadKind): ReactElement => (
    <PayloadSection {...{ span, kind, canReadPayloads, redactionVersion, streamedText, onSelect }} />
  );
  switch (tab) {
    case "overview":
      return <OverviewTab {...props} />;
    case "input":
      return (
        <>
          {payload("input")}
          {canReadPayloads && payload("output")}
        </>
      );
    case "output":
      return payload("output");
    case "error":
      return <ErrorTab detail={detail}>{span.inputRef && payload("input")}</ErrorTab>;
    case "attributes":
      return <AttributesTab detail={detail} />;
    case "events":
      return <EventsTab detail={detail} />;
    case "raw":
      return canReadPayloads ? <RawTab span={span} redactionVersion={redactionVersion} /> : <NotPermitted />;
  }
}
