module.exports = function launch(program) {
  const fault = require("./node-version.cjs")() || load(program);
  if (fault) {
    console.error(fault);
    process.exitCode = 2;
  }
};

function load(program) {
  // The cache serves only what is loaded after this call, which is why the launcher is small.
  require("node:module").enableCompileCache();
  const bundle = require("node:path").join(__dirname, "..", "dist", "cli.js");
  if (!require("node:fs").existsSync(bundle)) return "Ultra is not built. Run `npm ci` in its folder.";
  require(bundle).main(program, process.argv.slice(2));
}
