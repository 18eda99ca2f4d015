// A browser's way in: says what the engine can do, and then runs each plan that the page hands over.
import { execute } from "./executor.js";
import { probe } from "./probe.js";
import { warmerFor } from "./warm_up.js";

const abilities = probe();
const warmUp = warmerFor(abilities.resolution_ns);

onmessage = async ({ data: { plan, warmsUp } }) => {
  try {
    const answer = await new Blob(execute(new Uint8Array(plan), warmsUp ? warmUp : null)).arrayBuffer();
    postMessage({ verb: "answer", body: answer }, [answer]);
  } catch (error) {
    // Only V8 starts a stack with its message.
    const stack = (error.stack ?? "").replace(`${error}\n`, "").replaceAll(`${location.origin}/`, "");
    postMessage({ verb: "fault", body: `${error}\n${stack}` });
  }
};
postMessage(abilities);
