module.exports = function launch(program) {
  const fault = require("./node-version.cjs")() || start(program, process.argv.slice(2));
  if (fault) {
    console.error(fault);
    process.exitCode = 2;
  }
};

function start(program, argv) {
  const script = require("node:path").join(__dirname, "..", "dist", "cli.js");
  if (!require("node:fs").existsSync(script)) return "Ultra is not built. Run `npm ci` in its folder.";
  // These would leave a cache that holds little of the command's own code.
  const [command] = program === "ultra" ? argv : ["check"];
  const use =
    /^[a-z]+$/.test(command) && !argv.some((word) => /^(-h|--help|-V|--version|--stdio)$/.test(word))
      ? command
      : "other";
  require("./cached-script.cjs")(script, use).main(program, argv);
}
