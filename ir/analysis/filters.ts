import type { FilterSyntax, SelectorSyntax } from "../../grammar/reference.ts";
import { fix, insert } from "../diagnostics/reporter.ts";
import { BOOLEAN, INTEGER, listOf, mayBeNull, nullable, objectOf, type Type, UNKNOWN, union } from "../types/type.ts";
import type { Typer } from "./typer.ts";

export const ALL_OR_ANY = "say whether `all` or `any` of them must be true";

export function quantifierFixes(at: number, written: (name: string) => string) {
  return ["all", "any"].map((name) => fix(`Add \`| ${name} .\``, insert(at, written(name))));
}

export function typeOfFilter(
  input: Type,
  filter: FilterSyntax,
  typer: Typer,
  select: (selector: SelectorSyntax) => Type,
): Type {
  if (filter.name === "not") {
    const fixes = () => quantifierFixes(filter.start, (name) => `${name} . | `);
    typer.condition(input, filter, () => ({ help: ALL_OR_ANY, fixes: fixes() }));
    typer.judge(input);
    return mayBeNull(input) ? nullable(BOOLEAN) : BOOLEAN;
  }
  const { element, min, max } = typer.list(input, filter, () => `the value before \`${filter.name}\``);
  const key = typer.follow(typer.note(filter.path, element), filter.path);
  const size = filter.size ?? 1;
  switch (filter.name) {
    case "where":
    case "all":
    case "any": {
      const help = "take one element with `[0]`, or go through the inner list itself with `[]` before the filter";
      typer.condition(typer.test(key, filter.test, filter.path), filter.path.at(-1) ?? filter, () => ({ help }));
      return filter.name === "where" ? listOf(element, 0, max) : BOOLEAN;
    }
    case "pick":
      return listOf(key, min, max);
    case "sort":
      return listOf(element, min, max);
    case "unique":
      return listOf(element, Math.min(min, 1), max);
    case "group":
      return listOf(objectOf(Object.entries({ key, items: listOf(element, 1, max) })), Math.min(min, 1), max);
    case "chunk":
      return listOf(listOf(element, 1, size), Math.ceil(min / size), Math.ceil(max / size));
    case "take":
      return listOf(element, Math.min(min, size), Math.min(max, size));
    case "concat": {
      const { selector } = filter;
      const added = typer.list(
        selector ? select(selector) : UNKNOWN,
        selector?.segments.at(-1) ?? selector?.root ?? filter,
        () => "the value after `concat`",
      );
      return listOf(union([element, added.element]), min + added.min, max + added.max);
    }
    case "first":
      return nullable(element);
    case "count":
      return INTEGER;
  }
}
