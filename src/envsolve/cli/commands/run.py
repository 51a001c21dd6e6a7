from typing import Annotated

from typer import Argument, Exit

from envsolve.cli.options import Name, Prefix
from envsolve.install import environments, shells

EXAMPLES = (
    "envsolve run -n tf-2.4 python train.py --epochs 3",
    "envsolve run -p ./env -- tensorboard --logdir logs",
)
SETTINGS = {"allow_interspersed_args": False}  # flags after the program are the program's


def command(
    program: Annotated[list[str], Argument(metavar="PROGRAM [ARGS]...", show_default=False)],
    name: Name = None,
    prefix: Prefix = None,
) -> None:
    """Run a program in an environment. Its exit status is the program's."""
    raise Exit(shells.run(environments.find(name, prefix), program))
