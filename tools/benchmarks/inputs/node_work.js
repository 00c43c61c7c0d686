// usage: node node_work.js tsc|express|lookups AMOUNT [PROFILE]
// Works once for each line of input. With PROFILE, V8's own profiler writes that file meanwhile.
"use strict";
const fs = require("fs");
const http = require("http");
const inspector = require("inspector/promises");
const readline = require("readline");

const [kind, amount, profile] = process.argv.slice(2);

function checkTypes() {
  const ts = require("typescript");
  for (let i = 0; i < Math.ceil(amount / 100); i++) {
    const program = ts.createProgram([ts.getDefaultLibFilePath({})], {});
    ts.getPreEmitDiagnostics(program);
  }
}

async function serve() {
  const express = require("express");
  const app = express().use(express.json());
  app.post("/orders/:id", (request, response) => {
    response.json({ id: request.params.id, items: request.body.items.map(String).sort() });
  });
  const server = await new Promise((resolve) => {
    const listener = app.listen(0, "127.0.0.1", () => resolve(listener));
  });
  const body = JSON.stringify({ items: [...Array(100).keys()] });
  const headers = { "content-type": "application/json" };
  for (let i = 0; i < amount * 30; i++) {
    const url = `http://127.0.0.1:${server.address().port}/orders/${i}`;
    await new Promise((resolve) => {
      http
        .request(url, { method: "POST", headers }, (response) =>
          response.resume().on("end", resolve),
        )
        .end(body);
    });
  }
  server.close();
}

// All the work is in `inner`, whose lookups meet too many shapes for anything but a builtin.
function lookUp() {
  require("v8").setFlagsFromString("--no-turbo-inlining");
  const shapes = Array.from({ length: 64 }, (_, i) => ({ [`key${i}`]: 0, value: i }));
  function inner() {
    let sum = 0;
    for (let i = 0; i < 4096; i++) sum += shapes[i & 63].value;
    return sum;
  }
  const outer = () => inner() + 1;
  for (let i = 0; i < amount * 400; i++) outer();
}

async function main() {
  const session = new inspector.Session();
  const lines = readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  console.log();
  while (!(await lines.next()).done) {
    if (profile) {
      session.connect();
      await session.post("Profiler.enable");
      await session.post("Profiler.start");
    }
    await { tsc: checkTypes, express: serve, lookups: lookUp }[kind]();
    if (profile) {
      fs.writeFileSync(profile, JSON.stringify((await session.post("Profiler.stop")).profile));
      session.disconnect();
    }
    console.log();
  }
}

main();
