import { Search } from "lucide-react";
import { type KeyboardEvent, type ReactElement, type ReactNode, type Ref, useState } from "react";

interface SearchFieldProps {
  readonly label: string;
  readonly placeholder?: string;
  readonly value: string;
  /** Not called while an input method is still composing. */
  readonly onChange: (value: string) => void;
  /** Not called for keys that an input method takes. */
  readonly onKeyDown?: (event: KeyboardEvent<HTMLInputElement>) => void;
  readonly inputRef?: Ref<HTMLInputElement>;
  readonly className?: string;
  /** Shown at the end, such as a key cap or a count. */
  readonly children?: ReactNode;
}

export function SearchField({
  label,
  placeholder = label,
  value,
  onChange,
  onKeyDown,
  inputRef,
  className = "",
  children,
}: SearchFieldProps): ReactElement {
  const [composing, setComposing] = useState<string>();
  return (
    <div className={`search-field ${className}`}>
      <Search size={14} aria-hidden />
      <input
        ref={inputRef}
        type="search"
        aria-label={label}
        placeholder={placeholder}
        autoComplete="off"
        spellCheck={false}
        value={composing ?? value}
        onCompositionStart={(event) => setComposing(event.currentTarget.value)}
        onCompositionEnd={(event) => {
          setComposing(undefined);
          onChange(event.currentTarget.value);
        }}
        onChange={(event) => (composing === undefined ? onChange : setComposing)(event.target.value)}
        onKeyDown={(event) => event.nativeEvent.isComposing || onKeyDown?.(event)}
      />
      {children}
    </div>
  );
}
