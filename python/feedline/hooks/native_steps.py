"""Times what a feedline.Loader leaves to Python: transforms, tokenizers, collate and transfers."""

from collections.abc import Mapping
from typing import Any

from feedline import _core
from feedline.hooks import hand_over, shapes
from feedline.hooks.notice import step_aside, stepping_aside
from feedline.hooks.patch import Function, intern, replace, timed
from feedline.hooks.transforms import step_name, times_itself


def _timed_step(function: Function, step: Any) -> Function:
    """Unlike timed(), it leaves the lines inside to be seen."""
    if times_itself(step):
        return function
    name = intern(step_name(step))

    def call(*args: Any) -> Any:
        start_ns = _core.now_ns()
        try:
            return function(*args)
        finally:
            _core.emit(_core.Kind.TRANSFORM, name, start_ns)

    return call


def _after_init(owner: type, feature: str, change: Function) -> None:
    def make(original: Function) -> Function:
        def init(made: Any, *args: Any, **kwargs: Any) -> None:
            original(made, *args, **kwargs)
            with stepping_aside(feature):
                change(made)

        return init

    replace(owner, "__init__", make)


def _time_rest(view: Any) -> None:
    from feedline.loader.recipes.stages import NativeStage

    view.rest[:] = [
        stage if isinstance(stage, NativeStage) else _timed_step(stage, stage)
        for stage in view.rest
    ]


def hook_programs(module: Any) -> None:
    def time_steps(program: Any) -> None:
        for view in program._views:
            _time_rest(view)

    _after_init(module.ImageProgram, "timing a loader's transforms", time_steps)


def hook_compiler(module: Any) -> None:
    replace(module, "resize_alone", lambda f: timed(_core.Kind.TRANSFORM, f, "RandomResizedCrop"))


def hook_clips(module: Any) -> None:
    def timed_call(call: Function) -> Function:
        is_timed = getattr(call, "func", None) is module.resize_alone
        return call if is_timed else _timed_step(call, call)

    def make_chained(original: Function) -> Function:
        return lambda calls: original(list(map(timed_call, calls)))

    def make_compile(original: Function) -> Function:
        def compile_for_pillow(*args: Any) -> Any:
            clip = original(*args)
            with stepping_aside("timing a loader's transforms of frames"):
                _time_rest(clip.finish.args[0])
            return clip

        return compile_for_pillow

    hook_compiler(module)
    replace(module, "chained", make_chained)
    replace(module, "_compile_for_pillow", make_compile)


def _noting_lengths(make: Function) -> Function:
    length = intern("sequence length")

    def make_tokens(*args: Any) -> Any:
        values = make(*args)
        try:
            # The commonest form is spared the search for a field.
            if type(tokens := values[0]) is list and tokens and type(tokens[0]) is int:
                _core.mark(_core.Kind.FACT, length, len(tokens))
            else:
                shapes.note_sequences(values if isinstance(tokens, Mapping) else [values])
        except Exception as error:
            step_aside("measuring sequences", error)
        return values

    return make_tokens


def hook_makers(module: Any) -> None:
    def time_transform(maker: Any) -> None:
        if (transform := maker._transform) is not None:
            maker._transform = _timed_step(transform, transform)
            if isinstance(maker._spec, module.Text):
                maker.make = _noting_lengths(maker.make)

    _after_init(module.DataMaker, "timing a loader's tokenizers", time_transform)


def hook_assembly(module: Any) -> None:
    def time_collate(assembly: Any) -> None:
        if (collate := assembly._collate) is not None:
            assembly._collate = timed(_core.Kind.COLLATE, collate, step_name(collate))

    _after_init(module.Assembly, "timing a loader's collate", time_collate)


def _make_send(original: Function) -> Function:
    # The flag keeps the timer of Tensor.to out.
    def send(value: Any, trip: Any) -> Any:
        start_ns = _core.now_ns()
        hand_over.thread.pinning = True
        try:
            return original(value, trip)
        finally:
            hand_over.thread.pinning = False
            _core.emit(_core.Kind.TRANSFER, 0, start_ns, trip.sent_bytes)

    return send


def hook_device(module: Any) -> None:
    replace(module, "send", _make_send)
