// Marks the texts inside an argument with where they come from, so that a reference to one may choose a model.

import { EACH, type Path } from "../plan/plan.ts";
import { type ArgumentSource, lazy, type Type, type Variant } from "./type.ts";

export function below(source: ArgumentSource | undefined, key: Path[number]): ArgumentSource | undefined {
  // Past this depth no model is looked for, and a very long reference would take quadratic time.
  return source && source.path.length < 64 ? { ...source, path: [...source.path, key] } : undefined;
}

export function withSource(type: Type, source: ArgumentSource | undefined): Type {
  if (!source) return type;
  const mark = (variant: Variant): Variant => {
    if (variant.kind === "string" || variant.kind === "unknown") return { ...variant, source };
    if (variant.kind === "list") return { ...variant, element: withSource(variant.element, below(source, EACH)) };
    if (variant.kind !== "object") return variant;
    const fields = [...variant.fields].map(([name, field]) => [name, withSource(field, below(source, name))] as const);
    return { ...variant, fields: new Map(fields) };
  };
  return lazy(() => ({ variants: type.variants.map(mark) }));
}
