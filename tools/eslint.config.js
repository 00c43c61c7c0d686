// `make eslint` sets NODE_PATH to where tools/install-packages put these modules.
const { configs } = require("@eslint/js");
const globals = require("globals");

module.exports = [
  configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["user/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["user/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
