import pytest

from envsolve import api
from envsolve.matrices.table import read_rows

TRIALS = list(read_rows("generated/companion-trials.csv"))


def plan(tf, *packages):
    return api.plan(api.Request(tf=tf, pypi=packages), api.detect(platform="linux-64"))


@pytest.mark.parametrize("works", [True, False])
def test_a_measured_pair_is_planned_only_if_it_works(works):
    for row in (row for row in TRIALS if row.flag("works") == works):
        pin = f"{row.text('package')}=={row.text('version')}"
        if works:
            assert pin in plan(row.text("series"), pin).companions
        else:
            with pytest.raises(api.Conflict):
                plan(row.text("series"), pin)


def test_a_series_between_two_that_work_is_allowed():
    assert plan("2.8", "tensorflow-addons==0.13.0").companions == ("tensorflow-addons==0.13.0",)


def test_a_documented_pair_comes_before_a_measured_one():
    assert plan("1.14", "keras==2.3.1").series == "1.14"
    assert plan("1.14", "keras").companions == ("keras==2.2.5",)
    assert plan(None, "keras==2.3.1").series == "2.1"


@pytest.mark.parametrize(
    ("pin", "series"), [("0.10.1", "2.2"), ("0.19.0", "2.12"), ("0.20.1", "2.13")]
)
def test_an_old_probability_gets_the_last_tensorflow_that_it_imports_on(pin, series):
    assert plan(None, f"tensorflow-probability=={pin}").series == series
