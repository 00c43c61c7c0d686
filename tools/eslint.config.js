// `make eslint` sets NODE_PATH to where tools/install-packages put these modules.
const css = require("@eslint/css").default;
const { configs } = require("@eslint/js");
const globals = require("globals");

const files = ["**/*.js", "**/*.mjs"];

module.exports = [
  { files, ...configs.recommended },
  { files, rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files, languageOptions: { globals: globals.browser } },
  { files, ignores: ["user/**"], languageOptions: { globals: globals.node } },
  {
    files: ["**/*.css"],
    language: "css/css",
    plugins: { css },
    rules: {
      ...css.configs.recommended.rules,
      "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
      "css/use-baseline": [
        "error",
        { available: "newly", allowProperties: ["resize", "user-select"] },
      ],
    },
  },
];
