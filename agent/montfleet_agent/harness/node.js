// Node's way in: a plan on standard input, or none to ask what the engine can do.
import { buffer } from "node:stream/consumers";
import { execute } from "./executor.js";
import { probe } from "./probe.js";

const plan = await buffer(process.stdin);
for (const part of plan.length ? execute(plan) : [JSON.stringify(probe())]) process.stdout.write(part);
