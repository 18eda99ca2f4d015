// The WebAssembly executor, for browsers and Node alike. It takes the same plan as executor.c, and gives
// the same answer. protocol.py describes the bytes.

import { PLAIN_CLOCK, fineClock } from "./clock.js";
import { reshape } from "./reshape.js";

const [PREPARE, RUN, VERIFY] = [0, 1, 2];
const WORKSPACE_BYTES = 4 << 20;
const PAGE_BYTES = 64 << 10;
const MOST_FILLERS = 64;

class PlanReader {
  #offset = 0;

  constructor(bytes) {
    this.source = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  word() {
    return this.view.getUint32((this.#offset += 4) - 4, true);
  }

  words(count) {
    return repeat(count, () => this.word());
  }

  sized() {
    const size = this.word();
    return this.source.subarray(this.#offset, (this.#offset += size));
  }
}

function repeat(count, make) {
  return Array.from({ length: count }, make);
}

function roundUp(size, step) {
  return Math.ceil(size / step) * step;
}

// A replay asks for the last launch's address again: it gets that code with fresh memory, and no compile.
function place(image, address, offset) {
  if (image.address !== address) {
    const fillers = (offset >> 4) % MOST_FILLERS; // Alike for all images, as their offsets in a page are.
    Object.assign(image, { address, module: new WebAssembly.Module(reshape(image.bytes, address, fillers)) });
  }
  return new WebAssembly.Instance(image.module, {}).exports;
}

// Gives an instance its blocks and a workspace, in memory beyond the kernel's own.
function furnish(instance, blocks, dataOffset) {
  const { memory } = instance;
  const size = blocks.reduce((sum, block) => sum + roundUp(block.bytes.length, 4096), WORKSPACE_BYTES);
  let address = memory.grow(Math.ceil(size / PAGE_BYTES)) * PAGE_BYTES;
  const workspace = address + dataOffset;
  address += WORKSPACE_BYTES;
  for (const block of blocks) {
    new Uint8Array(memory.buffer).set(block.bytes, address);
    Object.assign(block, { entry: instance.mf_entry, memory, address, workspace });
    address += roundUp(block.bytes.length, 4096);
  }
}

function timeSlice({ entry, address, workspace }, count, seed, clock = PLAIN_CLOCK) {
  entry(PREPARE, address, workspace, count, seed);
  const start = clock.now();
  entry(RUN, address, workspace, count, seed);
  const end = clock.now();
  entry(VERIFY, address, workspace, count, seed);
  return Math.max(end - start - clock.lag, 0) * 1e6;
}

// Lets `warmUp` work on copies of the blocks, in a spare instance, which shares its code with the real one.
function rehearse(image, blocks, warmUp) {
  const copies = blocks.map(({ bytes }) => ({ bytes }));
  furnish(place(image, image.address), copies, 0);
  warmUp(image.bytes, copies, timeSlice);
}

export function execute(planBytes, warmUp = null) {
  const plan = new PlanReader(planBytes);
  const [imageCount, blockCount, launchCount, sliceCount] = plan.words(4);
  const images = repeat(imageCount, () => ({ bytes: plan.sized() }));
  const blocks = repeat(blockCount, () => ({ image: plan.word(), bytes: plan.sized() }));
  const durations = new Float64Array(sliceCount);

  for (let launch = 0, done = 0; launch < launchCount; launch++) {
    const [length, dataOffset] = plan.words(2);
    const placements = repeat(imageCount, () => plan.words(3));
    const slices = repeat(length, () => plan.words(4));
    const timed = new Set(slices.filter(([, count]) => count).map(([block]) => blocks[block]));
    for (const [image, address, offset] of placements) {
      const isFresh = images[image].address !== address;
      const own = blocks.filter((block) => block.image === image);
      furnish(place(images[image], address, offset), own, dataOffset);
      const cold = isFresh ? own.filter((block) => timed.has(block)) : [];
      if (warmUp && cold.length) rehearse(images[image], cold, warmUp);
    }
    const clock = launchCount > 1 ? fineClock() : PLAIN_CLOCK; // A gate or a soak is one launch.
    for (const [block, count, seed] of slices) {
      durations[done++] = timeSlice(blocks[block], count, seed, clock);
    }
    for (const { bytes, memory, address } of blocks) {
      bytes.set(new Uint8Array(memory.buffer, address, bytes.length));
    }
  }
  return [...blocks.map((block) => block.bytes), new Uint8Array(durations.buffer)];
}
