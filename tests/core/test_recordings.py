import pytest

from montfleet_agent.measure.operands import POOL_SIZE, pool
from montfleet_core.errors import UserError
from montfleet_core.operations import Op
from montfleet_core.suite.fields import BUILT_IN_FIELDS
from montfleet_core.suite.layout import Layout
from montfleet_core.suite.recordings import MAX_PAIRS, Recording

FIELD = BUILT_IN_FIELDS["bn254-fr"]
X, Y = FIELD.modulus - 2, 10**18


@pytest.fixture
def read(tmp_path):
    def from_text(text):
        (path := tmp_path / "pairs.csv").write_bytes(text.encode())
        (recording := Recording.read(path)).check_range(FIELD)
        return [tuple(int(value, 16) for value in pair) for pair in recording.pairs]

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        f"{X},{Y}\n",
        f"\ufeffX,Y\r\n{X:#X},{Y:#x}\r\n\r\n",
        f'a;b\n"{X}"; "{Y}";\n',
        f"left operand\tright operand\n'{X}\t'{Y}",
        f'="{X}",="{Y}"\r,\r',
        f"a1,b1\n{X:064x},{Y:064X}\n",
        f" {X:#x} , {Y} \n",
        f"\ufeffsep=;\r\nx;y\r\n{X};{Y}\r\n",
        f"SEP=|\n{X}|{Y}\n",
        f"Operands; from run 7,\n2027-01-02,\nRows,1\n\nx,y\n{X},{Y}\n",
        f"2027 operands\n{X}\t{Y}\n",
        f"Y,X\n{Y},{X}\n",
        f"sep=,\nOperands\nright operand (hex),left operand (hex)\n{Y:#x},{X:#x}\n",
    ],
)
def test_a_file_reads_as_people_save_it(read, text):
    assert read(text) == [(X, Y)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"1,{FIELD.modulus}", "not below the modulus of bn254-fr"),
        ("1,2.18882E+76", "rounded"),
        ("1,2E+76", "rounded"),
        ('1,"2,18882E+76"', "rounded"),
        (f"1,{str(X)[:15].ljust(76, '0')}", "rounded"),
        ("1,-2", "not a whole number"),
        ("1,12a4", "not a whole number"),
        ("1," + "9" * 5000, "not below any modulus"),
        ("1,2,3", "found 3"),
        ("1,", "found 1"),
    ],
)
def test_a_bad_value_is_refused_with_its_line(read, line, cause):
    with pytest.raises(UserError, match=f"pairs.csv, line 3: .*{cause}"):
        read(f"x,y\n5,6\n{line}\n7,8\n")


def test_a_long_file_is_sampled_evenly_and_checked_whole(read):
    lines = [f"{number},1" for number in range(2 * MAX_PAIRS)]
    assert [x for x, _ in read("\n".join(lines))] == list(range(0, 2 * MAX_PAIRS, 2))
    lines[1] = f"{FIELD.modulus},1"
    with pytest.raises(UserError, match="line 2:"):
        read("\n".join(lines))


@pytest.mark.parametrize("start", ["x,y\nfoo,bar", "Title\n12x4,5", "x,y\nz12,5", "Title\nz12,5", "x,y\n5"])
def test_a_mistyped_first_pair_is_not_taken_for_a_title(read, start):
    with pytest.raises(UserError, match="line 2:"):
        read(f"{start}\n7,8\n")


def test_short_hex_values_below_a_header_are_no_header(read):
    assert read("u,v\nab,cd\nef,1f\n") == [(0xAB, 0xCD), (0xEF, 0x1F)]


def test_a_file_of_too_many_lines_is_refused(read):
    with pytest.raises(UserError, match="at most 524,288 lines"):
        read("1,2\n" * (2**19 + 1))


def test_an_empty_file_is_refused(read):
    with pytest.raises(UserError, match="no operands"):
        read("x,y\n")


def test_a_short_file_keeps_its_shares_and_has_no_period_to_learn():
    recording = Recording(pairs=[(hex(number), hex(number + 1)) for number in range(8)])
    xs, ys = pool(Layout(FIELD.modulus, 64, 4), Op.MUL, recording)
    assert (sorted(xs), ys) == (sorted([*range(8)] * (POOL_SIZE // 8)), [x + 1 for x in xs])
    assert not any(xs[period:] == xs[:-period] for period in range(1, POOL_SIZE // 2))
