import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactElement } from "react";

interface ButtonProps extends ComponentProps<"button"> {
  readonly variant?: "outlined" | "primary" | "plain";
  readonly icon?: LucideIcon;
}

export function Button({
  variant = "outlined",
  icon: Icon,
  className = "",
  children,
  ...rest
}: ButtonProps): ReactElement {
  return (
    <button type="button" className={`button ${variant} ${className}`} {...rest}>
      {Icon && <Icon size={14} aria-hidden />}
      {children}
    </button>
  );
}

export function IconButton({
  label,
  className = "",
  ...rest
}: ButtonProps & { icon: LucideIcon; label: string }): ReactElement {
  return <Button variant="plain" className={`icon-only ${className}`} aria-label={label} title={label} {...rest} />;
}

interface CheckButtonProps {
  readonly label: string;
  readonly checked: boolean;
  readonly onChange: (checked: boolean) => void;
}

export function CheckButton({ label, checked, onChange }: CheckButtonProps): ReactElement {
  return (
    <label className={`button check-button ${checked ? "engaged" : ""}`}>
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.target.checked)} />
      {label}
    </label>
  );
}
