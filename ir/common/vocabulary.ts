export * from "../../grammar/vocabulary.ts";
