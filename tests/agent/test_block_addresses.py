"""No build keeps a lucky address for its operands through all of a plan's launches."""

import struct

from montfleet_agent.harness import HARNESS_FOLDER
from montfleet_agent.harness.protocol import Block, Kind, Launch, Placement, Plan, Slice
from montfleet_core.operations import Op

# It notes where its block lies, in the word that the slice's count names.
SOURCE = """#include "protocol.h"
void mf_entry(uint32_t step, struct mf_block *block, void *workspace, uint32_t count, uint32_t seed) {
  ((uint64_t *)(block + 1))[count] = (uintptr_t)block;
}
"""


def test_blocks_lie_in_the_order_in_which_each_launch_loads_their_images(builder, device, tmp_path):
    host, toolchain = device("host"), builder.toolchain
    (tmp_path / "entry.c").write_text(SOURCE)
    unit = toolchain.compile(tmp_path, "entry.c", host.info.target, (), f"-I{HARNESS_FOLDER}")
    image = toolchain.link_image(tmp_path, [unit], host.info.target).image
    block = Block(Kind.BATCH, Op.MUL, 1, bytes(32), bytes(32), bytes(32))
    launches = [
        Launch([Placement(each, address=each) for each in order], [Slice(0, number), Slice(1, number)])
        for number, order in enumerate([(0, 1), (1, 0), (1, 0), (0, 1)])
    ]
    answer = host.run(Plan([image, image], [(0, block), (1, block)], launches, 20))

    first, second = (struct.unpack("<4Q", each.x) for each in answer.blocks)
    assert [one < other for one, other in zip(first, second, strict=True)] == [True, False, False, True]
    assert {first[0], second[0]} == {first[2], second[2]}
