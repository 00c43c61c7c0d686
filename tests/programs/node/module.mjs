import { spin } from "./witness.js";

function inModule() {
  spin();
}

inModule();
