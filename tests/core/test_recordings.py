import pytest

from montfleet_core.errors import UserError
from montfleet_core.suite.fields import BUILT_IN_FIELDS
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


def test_an_empty_file_is_refused(read):
    with pytest.raises(UserError, match="no operands"):
        read("x,y\n")
