/** One line that says why this Node will not do, or nothing. Old Nodes must be able to parse this file. */
module.exports = function nodeTooOld(version = process.versions.node) {
  const [major, minor] = version.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return undefined;
  return `Ultra needs Node 22.19 or later, as Pi does, and this is Node ${version}.`;
};
