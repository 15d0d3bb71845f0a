// string-width takes longer to load than a check takes to run, and most text never needs it. A `require` is deferred.
exports.stringWidth = (text) => require("string-width").default(text);
