import pytest
from packaging.specifiers import SpecifierSet

from envsolve.matrices.api import ApiTable, api_table
from envsolve.matrices.import_names import modules_of, package_of
from envsolve.matrices.tables import load
from envsolve.paths import shipped
from tools.api_table.measure import KERAS
from tools.api_table.table import kept, parse, render


def test_the_table_has_every_release_and_stays_small():
    assert api_table("tensorflow").releases == load().series[::-1]
    assert api_table("keras").releases == sum(KERAS.values(), ())
    assert sum(path.stat().st_size for path in shipped("matrices").glob("*/api-*")) < 2_000_000


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tensorflow.contrib.slim", "<2"),
        ("tensorflow.data.Dataset.from_tensor_slices", ">=1.4"),
        ("tensorflow.estimator", ">=1.1,<2.16"),
        ("tensorflow.keras.layers.experimental.preprocessing", ">=2.1,<2.16"),
        ("tensorflow.compat.v1.nn.rnn_cell.LSTMCell", ">=1.13,<2.16"),
        ("tensorflow.python.client.device_lib.list_local_devices", ""),
        ("keras.engine.topology", "<2.6"),
    ],
)
def test_well_known_moves(name, expected):
    table = api_table(name.partition(".")[0])
    assert table.range(table.having(name)) == expected


def test_measuring_some_releases_again_keeps_the_others_as_they_are():
    text = (shipped("matrices") / "generated/api-keras.txt").read_text("utf-8")
    assert render(parse(text)) == text


def test_what_is_measured_is_what_is_looked_up():
    def measured(names, attribute_only=()):
        members = {"p": names, "p.sub": ["f"]} if "sub" in names else {"p": names}
        return kept({"members": members, "files": [], "attribute_only": attribute_only})

    releases = {"1.0": measured(["a"]), "1.1": measured(["sub"], ["p.sub"])}
    table = ApiTable(render(releases | {"2.0": measured(["a", "sub", "_private"])}))
    assert table.having("p.a") == ("1.0", "2.0")
    assert table.having("p.sub.f") == ("1.1", "2.0")
    assert table.having("p.sub.g") == ()
    assert table.having("p._private") is table.having("other.a") is None
    assert table.names_of(table.lookup("p.sub.f", imported="p.sub")) == ("2.0",)


@pytest.mark.parametrize("package", ["tensorflow", "keras"])
def test_a_range_holds_exactly_its_releases(package):
    table = api_table(package)
    for chosen in (table.releases[3:9], table.releases[::2], table.releases[-1:], ()):
        assert tuple(SpecifierSet(table.range(chosen)).filter(table.releases)) == chosen


def test_import_names():
    assert package_of("sklearn.svm") == "scikit-learn"
    assert package_of("google.colab") is package_of("utils") is None
    assert modules_of("OpenCV_Python_Headless") == ("cv2",)
