"""TorchScript's compiler, which torch 2.16 lacks. There the plain callable is used."""

import torch

script = getattr(torch.jit, "script", lambda function: function)
