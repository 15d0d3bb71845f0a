/** Ultra's own request: `{ textDocument: { uri } }` gives the plan as one HTML page, or null for no workflow. */
export const PLAN_REQUEST = "ultra/plan";
