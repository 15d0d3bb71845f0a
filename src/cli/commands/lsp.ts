export { serve as default } from "../../lsp/server.ts";
