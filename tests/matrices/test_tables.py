import pytest

from envsolve.errors import BadInput
from envsolve.matrices.table import read_rows
from envsolve.matrices.tables import load
from envsolve.model.versions import DOTTED, major
from tools import compatibility


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("eleven,docs", "t.csv, line 3: cuda cannot be 'eleven'"),
        (",docs", "t.csv, line 3: cuda is empty"),
        ("11.0,", "t.csv, line 3: source is empty"),
        ("11.0,docs,more", "has 3 cells"),
    ],
)
def test_a_bad_cell_is_named(row, message, tmp_path):
    (tmp_path / "t.csv").write_text(f"# a comment\ncuda,source\n{row}\n")
    with pytest.raises(BadInput, match=message):
        [row.text("cuda", DOTTED) for row in read_rows("t.csv", tmp_path)]


def test_every_cuda_build_has_a_toolkit_a_cudnn_and_gpu_code():
    tables = load()
    builds = [binary for binary in tables.binaries if binary.cuda]
    assert builds
    for binary in builds:
        assert tables.toolkit(binary.cuda), binary
        assert any(major(c.version) == major(binary.cudnn) for c in tables.cudnns), binary
        assert binary.sass, binary


def test_no_toolkit_from_12_asks_for_curand_which_its_wheels_never_load():
    asking = [t.version for t in load().toolkits if any("curand" in name for name in t.sonames)]
    assert asking[-1] == "11.8"


def test_source_stacks_name_known_toolkits():
    tables = load()
    assert all(tables.toolkit(cuda) for stack in tables.source_stacks for cuda in stack.cuda)


def test_the_compatibility_page_is_current():
    assert compatibility.PAGE.read_text() == compatibility.page(), "python -m tools.compatibility"
