// The page: joins the agent that served it, passes plans to a worker, and shows how things stand.
// It works only while it is visible. page_server.py lists the calls, and tab.py says what a visit is.

const PULSE_MS = 4000;
const RETRY_MS = 2000;
const [FORBIDDEN, CONFLICT] = [403, 409];

class Refusal extends Error {
  constructor(status) {
    super(`the agent answered ${status}`);
    this.status = status;
  }
}

class Unsuitable extends Error {}

// It leaves equal text alone, so that nothing is painted while a plan runs.
function show(texts) {
  for (const [id, text] of Object.entries(texts)) {
    const element = document.getElementById(id);
    if (element.textContent !== String(text)) element.textContent = text;
  }
}

async function post(verb, query, options = {}) {
  const response = await fetch(`${verb}?${new URLSearchParams(query)}`, { method: "POST", ...options });
  if (!response.ok) throw new Refusal(response.status);
  return response;
}

// Storage can be forbidden. Then the key lasts until the page is loaded again.
const keyring = {
  get key() {
    try {
      return this.fresh ?? localStorage.getItem("key") ?? "";
    } catch {
      return "";
    }
  },
  set key(key) {
    this.fresh = key;
    try {
      localStorage.setItem("key", key);
    } catch {}
  },
};

async function spendInvitation() {
  if (!location.hash) return;
  try {
    keyring.key = (await (await post("join", { secret: location.hash.slice(1) })).json()).key;
  } catch (error) {
    if (error.status !== FORBIDDEN) throw error; // If it was spent here, the key still works.
  }
  history.replaceState(null, "", location.pathname);
}

// The browser lets go of the lock whenever the page is hidden. Plain HTTP has none.
async function keepScreenOn() {
  try {
    await navigator.wakeLock.request("screen");
    show({ screen: "Kept on" });
  } catch {
    show({ screen: navigator.wakeLock ? "Tap here to keep it on" : "May lock. Turn auto-lock off in your settings" });
  }
}

function showAbilities({ features, resolution_ns }) {
  const advice = crossOriginIsolated ? "" : ", which is coarse: verdicts are slower and less sharp than over HTTPS";
  show({
    timer: `${Number((resolution_ns / 1000).toPrecision(2))} µs${advice}`,
    features: features.join(", ") || "No SIMD",
  });
}

const jobsSeen = new Set();

function showNews({ job, activity }) {
  if (job) jobsSeen.add(job);
  show({ state: job ? "Working" : "Waiting for a job", job, activity, jobs: jobsSeen.size });
}

class Visit {
  #aborter = new AbortController();
  #secret;
  #worker;

  // Goes on until the visit ends, and then throws.
  async run(greeting) {
    const probe = await this.#startWorker();
    showAbilities(probe);
    const hello = JSON.stringify({ ...probe, user_agent: navigator.userAgent, is_isolated: !!crossOriginIsolated });
    const { secret, name, warmsUp } = await (await this.#post(greeting, { secret: keyring.key }, hello)).json();
    this.#secret = secret;
    show({ name });
    showNews({ job: "", activity: "" });
    for (let reply = { verb: "next" }, number = 0; ; ) {
      const response = await this.#post(reply.verb, { secret, plan: number }, reply.body);
      const [news, plan] = [JSON.parse(response.headers.get("News")), await response.arrayBuffer()];
      showNews(news);
      number = news.plan ?? 0;
      reply = number ? await this.#execute({ plan, warmsUp }, news.seconds) : { verb: "next" };
    }
  }

  end() {
    if (this.#secret) navigator.sendBeacon(`leave?secret=${this.#secret}`);
    this.#secret = null;
    this.#aborter.abort();
    this.#worker?.terminate();
  }

  #post(verb, query, body) {
    if (document.hidden) this.end(); // In case the event has yet to come.
    return post(verb, query, { body, signal: this.#aborter.signal });
  }

  async #execute(message, seconds) {
    const pulse = () => this.#post("pulse", { secret: this.#secret }).catch(() => this.end());
    const heart = setInterval(pulse, PULSE_MS);
    try {
      this.#worker.postMessage(message, [message.plan]);
      const reply = await this.#hearWorker(seconds);
      if (reply) return reply;
      // WebKit cannot stop a worker inside a WebAssembly loop.
      show({ warning: "A kernel hung, and may still be running. Close this tab, and open its address in a new one." });
      await this.#startWorker();
      return { verb: "hang" };
    } finally {
      clearInterval(heart);
    }
  }

  async #startWorker() {
    if (!globalThis.WebAssembly) throw new Unsuitable();
    this.#worker?.terminate();
    this.#worker = new Worker("worker.js", { type: "module" });
    return (await this.#hearWorker(60)) ?? Promise.reject(new Error("the worker does not start"));
  }

  // The worker's next message, or null after `seconds`.
  #hearWorker(seconds) {
    const { signal } = this.#aborter;
    let timer;
    return new Promise((resolve, reject) => {
      timer = setTimeout(resolve, Math.min(seconds * 1000, 2 ** 31 - 1), null);
      this.#worker.onmessage = ({ data }) => resolve(data);
      this.#worker.onerror = signal.onabort = reject;
      if (signal.aborted) reject(signal.reason);
    }).finally(() => clearTimeout(timer));
  }
}

const next = (event) => new Promise((resolve) => document.addEventListener(event, resolve, { once: true }));
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let visit;
document.addEventListener("visibilitychange", () => document.hidden && visit?.end());
addEventListener("pagehide", () => visit?.end());
addEventListener("hashchange", () => location.reload());
addEventListener("click", keepScreenOn); // Safari may want a tap first.

// A page that its user has just brought up ousts any other. One that is merely trying again does not.
for (let greeting = "hello"; ; greeting = "hello-again") {
  while (document.hidden) {
    show({ state: "Paused", job: "", activity: "" });
    await next("visibilitychange");
    greeting = "hello";
  }
  keepScreenOn();
  try {
    await spendInvitation();
    visit = new Visit();
    await visit.run(greeting);
  } catch (error) {
    visit?.end();
    if (error instanceof Unsuitable) {
      show({ state: "This browser has no WebAssembly", activity: "On an iPhone, Lockdown Mode turns it off." });
      break;
    }
    if (error.status === FORBIDDEN) {
      show({ state: "This link no longer works", job: "", activity: "Start the agent again for a new one." });
      break;
    }
    if (document.hidden) continue;
    const state = error.status === CONFLICT ? "Another tab is doing the work" : "Looking for the agent";
    show({ state, job: "", activity: "" });
    await pause(RETRY_MS);
  }
}
