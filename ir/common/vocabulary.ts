// runtime/ may import ir/ but not grammar/, so it gets these words here.
export * from "../../grammar/vocabulary.ts";
