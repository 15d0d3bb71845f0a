// A role is looked up in the middle of a compilation, which cannot await an import. Node and the bundler both defer a `require`.
exports.parseYaml = (text) => require("yaml").parse(text, { prettyErrors: false, logLevel: "error" });
