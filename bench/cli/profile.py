"""`bench profile`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bench.cli.common import SPEC_HELP, AsJson, Device, Plugins, aside, command


def profile(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help=SPEC_HELP)],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where its HTML page and its results go.")
    ] = Path("results"),
    device: Device = "auto",
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Say what one encoder captures, beside the controls and the published encoders."""
    with command():
        from bench import api
        from bench.core.console import say

        with aside():
            found = api.profile(
                spec, out=out, cache=True, device=device, plugins=plugin or (), progress=True
            )
        print(json.dumps(found.to_records(), indent=2) if as_json else found, flush=True)
        say(f"Page: {found.page}")
