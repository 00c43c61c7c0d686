// Lets a JavaScript program testify to its own stack: see tests/support/languages.py.
"use strict";
const fs = require("fs");
const url = require("url");

const tid = Number(fs.readlinkSync("/proc/thread-self").split("/").pop());

// Date.now() runs no JavaScript, unlike the monotonic clock. This is less than 1 ms too small.
let clockOffset = 0n;
for (let i = 0; i < 100; i++) {
  const offset = BigInt(Date.now()) * 1000000n - process.hrtime.bigint();
  if (offset > clockOffset) clockOffset = offset;
}

// A guest is sampled less often.
const slower = process.env.BPFTHR_GUEST ? 5 : 1;

// Optimized code has the line of the nearest operation, so any line of this one will do.
function spin(milliseconds = 20) {
  const start = Date.now();
  let sum = 0;
  while (Date.now() < start + milliseconds * slower) {
    for (let i = 0; i < 5000; i++) sum = (sum * 31 + i) & 0xffff;
  }
  const end = Date.now();
  if (milliseconds) report(start, end, -7, 1);
  return sum;
}

// The action must be a builtin.
function testify(action) {
  const start = Date.now();
  action();
  const end = Date.now();
  report(start, end, -3, -1);
}

function report(start, end, first, last) {
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (error, sites) => sites;
  const sites = new Error().stack
    .slice(1)
    .filter((site) => site.getLineNumber() && !site.isAsync());
  const stack = sites.map((site, depth) => {
    const file = site.getFileName() ?? "<anonymous>";
    const line = site.getLineNumber();
    return [
      // A computed name belongs to one closure, not to the function.
      site.getFunctionName()?.replace(/^\[.*/, "") || "(anonymous)",
      file.startsWith("file:") ? url.fileURLToPath(file) : file,
      depth ? line : line + first,
      depth ? line : line + last,
    ];
  });
  Error.prepareStackTrace = undefined;
  const [from, to] = [start + 1, end - 1].map((ms) => Number(BigInt(ms) * 1000000n - clockOffset));
  const span = { pid: process.pid, tid, start: from, end: to, stack };
  fs.writeSync(1, JSON.stringify(span) + "\n");
}

module.exports = { spin, testify };
