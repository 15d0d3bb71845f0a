// Splits a reference into the tokens that the parser takes.

import { createToken, type IToken, type TokenType } from "chevrotain";
import { FILTERS, NAME_PATTERN, type OperandForm } from "./vocabulary.ts";

const kind = (name: string, ...categories: TokenType[]) => createToken({ name, categories });

/** A keyword is also a name, so that a field or a phase may be called `count`. */
const Name = kind("Name");
const Literal = kind("Literal");
const Key = kind("Key");
const Integer = kind("Integer", Literal, Key);

/** The names of all filters whose operands have one form are one kind of token. */
export const FILTER_TOKENS = Object.fromEntries(
  Object.values(FILTERS).map(({ takes }) => [takes, kind(takes, Name)]),
) as Record<OperandForm, TokenType>;

export const TOKENS = {
  Name,
  Literal,
  Key,
  Integer,
  Positive: kind("Positive", Integer),
  Text: kind("Text", Literal, Key),
  Constant: kind("Constant", Name, Literal),
  Desc: kind("Desc", Name),
  Not: kind("Not", FILTER_TOKENS.nothing),
  In: kind("In", Name),
  Field: kind("Field"),
  Comparison: kind("Comparison"),
  Dot: kind("Dot"),
  Pipe: kind("Pipe"),
  Comma: kind("Comma"),
  OpenBracket: kind("OpenBracket"),
  CloseBracket: kind("CloseBracket"),
  Close: kind("Close"),
  Stray: kind("Stray"),
};

const spelled = (type: TokenType, ...images: string[]) => images.map((image) => [image, type] as const);

const FIXED = new Map([
  ...spelled(TOKENS.Constant, "true", "false", "null"),
  ...Object.entries(FILTERS).map(([name, { takes }]) => [name, FILTER_TOKENS[takes]] as const),
  ...spelled(TOKENS.Desc, "desc"),
  ...spelled(TOKENS.Not, "not"),
  ...spelled(TOKENS.In, "in"),
  ...spelled(TOKENS.Comparison, "==", "!=", "<", "<=", ">", ">="),
  ...spelled(TOKENS.Dot, "."),
  ...spelled(TOKENS.Pipe, "|"),
  ...spelled(TOKENS.Comma, ","),
  ...spelled(TOKENS.OpenBracket, "["),
  ...spelled(TOKENS.CloseBracket, "]"),
  ...spelled(TOKENS.Close, "}"),
]);

const NUMBER = String.raw`-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?`;
const STRING = String.raw`'[^'\\\n]*(?:\\.[^'\\\n]*)*'|"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
const TOKEN = new RegExp(
  String.raw`\.?${NAME_PATTERN}|${NUMBER}|${STRING}|[=!<>]+|&&|\|\||\\\}|[\ud800-\udbff]?[^]|$`,
  "y",
);

/** After `join`, a literal may hold a line end, which is what `\n` has become once the JSON is read. */
const SEPARATOR = new RegExp(`${STRING.replaceAll("\\n", "")}|${TOKEN.source}`, "y");

/**
 * The tokens from `start` up to the closing brace, or to the first stray one. A reference lies in free text
 * and its end is not known beforehand, which a Chevrotain lexer would need.
 */
export function tokenize(text: string, start: number, escaped: boolean): IToken[] {
  const tokens: IToken[] = [];
  for (let startOffset = start; startOffset <= text.length; ) {
    if (text.charCodeAt(startOffset) <= 0x20) {
      startOffset++;
      continue;
    }
    const pattern = tokens.at(-1)?.tokenType === FILTER_TOKENS.text ? SEPARATOR : TOKEN;
    pattern.lastIndex = startOffset;
    pattern.test(text);
    const image = text.slice(startOffset, pattern.lastIndex);
    const tokenType = escaped && image === "\\}" ? TOKENS.Close : tokenTypeOf(image);
    tokens.push({ image, startOffset, tokenType, tokenTypeIdx: tokenType.tokenTypeIdx ?? 0 });
    if (tokenType === TOKENS.Close || tokenType === TOKENS.Stray) break;
    startOffset += image.length;
  }
  return tokens;
}

function tokenTypeOf(image: string): TokenType {
  const first = image[0];
  if (image.length > 1 && first === ".") return TOKENS.Field;
  if (image.length > 1 && (first === "'" || first === '"')) return TOKENS.Text;
  return FIXED.get(image) ?? (/^[A-Za-z_]/.test(image) ? TOKENS.Name : numberTypeOf(image));
}

function numberTypeOf(image: string): TokenType {
  const number = Number(image);
  if (!/\d$/.test(image) || !Number.isFinite(number)) return TOKENS.Stray;
  if (!/^\d+$/.test(image) || !Number.isSafeInteger(number)) return TOKENS.Literal;
  return number > 0 ? TOKENS.Positive : TOKENS.Integer;
}
