from envsolve.cli.options import Json
from envsolve.cli.output import print_json
from envsolve.cli.plan_view import print_plan
from envsolve.machine.describe import describe
from envsolve.model.machine import MachineSpec
from envsolve.model.request import Request
from envsolve.workflows import planning

EXAMPLES = (
    "envsolve plan --tf 2.4",
    "envsolve plan --tf 2.10 --platform win-64 --gpu 'RTX 3060'",
    "envsolve plan --machine cluster.toml --keep-driver --json",
)


def command(request: Request, spec: MachineSpec, as_json: Json = False) -> None:
    """Choose the stack and explain it. No network, no writes."""
    plan = planning.plan(planning.with_project(request), describe(spec))
    if as_json:
        print_json(plan.to_json())
    else:
        print_plan(plan)
