import * as fc from "fast-check";

// Any counterexample kills a mutant, so no time goes into shrinking it.
fc.configureGlobal({ endOnFailure: true });
