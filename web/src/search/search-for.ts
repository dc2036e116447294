import { navigate } from "../app/router";

export function searchFor(_text: string): void {
  navigate("/search");
}
