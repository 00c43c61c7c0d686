// Every kind of call, in every tier. Characters such as 😀 take two places in V8's positions.
"use strict";
const v8 = require("v8");
const vm = require("vm");
const { Worker, isMainThread } = require("worker_threads");
const { spin } = require("./witness.js");

v8.setFlagsFromString("--allow-natives-syntax");
v8.setFlagsFromString("--expose-gc");
const collect = vm.runInNewContext("gc");
const native = (name) => new Function("f", `%${name}(f)`);
const prepare = native("PrepareFunctionForOptimization");

class Shape {
  constructor() {
    spin();
  }
  get area() {
    return spin();
  }
}

const names = {};
names.assignedToAPropertyOfAnObject = function () {
  spin();
};

function größe_函数() {
  spin();
}

function* numbers() {
  yield spin();
}

function descend(depth) {
  return depth ? descend(depth - 1) + 1 : spin();
}

function throughBuiltins() {
  [1].map(function mapper() {
    return [1, 2].sort(function comparer() {
      return JSON.stringify({ toJSON: () => spin() });
    });
  });
}

function inlinedTwice(milliseconds, before) {
  before?.();
  return spin(milliseconds) + 1;
}

function inlinedOnce(milliseconds, before) {
  return inlinedTwice(milliseconds, before) + 1;
}

function inTier(name, compile, before) {
  const source = `(function ${name}(milliseconds, before) {
        if (milliseconds < 0) return 1000000 + milliseconds;
        return globalThis.inlinedOnce(milliseconds, before) + 1;
    })`;
  const made = vm.runInThisContext(source, { filename: `${name}.js`, lineOffset: 100 });
  [made, inlinedOnce, inlinedTwice].forEach(prepare);
  for (let i = 0; i < 3; i++) [() => {}, () => {}].forEach((other) => made(0, other));
  native(compile)(made);
  made(20, () => before?.(made));
}

// Its frame stays, though its code is given up.
function giveUp(made) {
  native("DeoptimizeFunction")(made);
  spin();
}

function hotLoop() {
  let sum = 0;
  for (let i = 0; i <= 3e6; i++) sum = i === 3e6 ? inlinedOnce(20) : (sum + i) & 0xffff;
}

// Each gets the addresses of one that has been collected.
function replaced() {
  for (let i = 10; i < 30; i++) {
    const source = `${"\n".repeat(i)}(function made_${i}(spin, time) { return spin(time); })`;
    const made = vm.runInThisContext(source, { filename: `made_${i}.js` });
    if (i % 2) {
      prepare(made);
      made(spin, 0);
      native("OptimizeFunctionOnNextCall")(made);
    }
    made(spin, 8);
    collect();
  }
}

async function resumed() {
  await null;
  spin();
  await import("./module.mjs");
  new Worker(__filename);
}

function inWorker() {
  spin(40);
}

if (isMainThread) {
  globalThis.inlinedOnce = inlinedOnce;
  new Shape().area;
  names.assignedToAPropertyOfAnObject();
  größe_函数();
  numbers().next();
  descend(200);
  throughBuiltins();
  inTier("baseline", "CompileBaseline");
  inTier("maglev", "OptimizeMaglevOnNextCall");
  inTier("turbofan", "OptimizeFunctionOnNextCall");
  inTier("givenUp", "OptimizeFunctionOnNextCall", giveUp);
  inTier("maglevGivenUp", "OptimizeMaglevOnNextCall", giveUp);
  hotLoop();
  replaced();
  setTimeout(resumed);
} else {
  inWorker();
}
