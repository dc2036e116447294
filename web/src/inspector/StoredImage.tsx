import { ImageOff } from "lucide-react";
import { type ReactElement, useState } from "react";
import { Notice } from "../ui/Notice";

const RASTER = /^data:image\/(png|jpe?g|gif|webp);base64,/i;

/** Shows only raster data that came with the span. An address is never fetched, and SVG can hold script. */
export function StoredImage({ dataUrl }: { dataUrl: string }): ReactElement {
  const [enlarged, setEnlarged] = useState(false);
  const [broken, setBroken] = useState(false);
  const format = RASTER.exec(dataUrl)?.[1];
  if (format === undefined || broken) return <Notice icon={ImageOff}>This image cannot be shown.</Notice>;
  return (
    <button type="button" className="stored-image" aria-pressed={enlarged} onClick={() => setEnlarged(!enlarged)}>
      <img src={dataUrl} alt={`Stored ${format.toUpperCase()}`} decoding="async" onError={() => setBroken(true)} />
    </button>
  );
}
