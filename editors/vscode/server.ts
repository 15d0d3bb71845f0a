import { serve } from "../../src/lsp/server.ts";

serve();
