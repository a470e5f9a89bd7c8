"""Refuses what cannot work, before any folder is made for it."""

import warnings
from pathlib import Path

import torch

from feedline.errors import Error
from feedline.redact import redact_text
from feedline.scan.data import Data, open_data
from feedline.scan.samples import Samples
from feedline.study.comparison import model, places
from feedline.study.comparison.options import Options
from feedline.study.comparison.original import absolute


def device_of(asked: str | None) -> str:
    name = asked or ("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (index.isdecimal() or name == kind)):
        raise Error(f"--device {name!r} is not cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= (found := torch.cuda.device_count()):
        raise Error(
            f"--device {name} cannot be used: PyTorch sees {found} CUDA devices. Leave it out, "
            "or check the driver and CUDA_VISIBLE_DEVICES."
        )
    return name


def admit(data: Data, options: Options, output: Path | None) -> Samples:
    device_of(options.device)
    model.check_name(options.model or model.SMALL)
    written = {"-o": absolute(str(output or "feedline-runs"))}
    written |= {f"--location {each}": places.checked(each) for each in options.locations}
    for name in map(absolute, data.names):
        for flag, address in written.items():
            is_itself = flag != "-o" and places.is_within(name, address)
            if places.is_within(address, name) and not is_itself:
                raise Error(
                    f"{address} lies in DATA, which is never written to. "
                    f"Give {flag.split()[0]} a place outside {name}."
                )
    samples, broken = open_data(data)
    for shard in broken:
        warnings.warn(redact_text(f"{shard.name} is left out: {shard.cause}."), stacklevel=1)
    return samples
