"""Spares a job that compiles nothing the import of torch's compiler, which is half of its start.

Optimizers, DDP and torchvision import the compiler only to keep out of its way. The jobs `train`,
`frameworks` and `tuned` do without this, so the hooks are also tested beside the real one.
"""

import sys
import types

import torch

# Another release may need more of it.
if torch.__version__.startswith("2.14."):
    compiler = types.ModuleType("torch._dynamo")
    compiler.disable = lambda function, *_, **__: function
    compiler.graph_break = lambda: None
    compiler.utils = types.ModuleType("torch._dynamo.utils")
    compiler.utils.is_compile_supported = lambda _: False
    compiler.utils.get_optimize_ddp_mode = lambda: "ddp_optimizer"
    compiler.trace_rules = types.SimpleNamespace(clear_lru_cache=lambda: None)
    torch._dynamo = sys.modules["torch._dynamo"] = compiler
    sys.modules["torch._dynamo.utils"] = compiler.utils
