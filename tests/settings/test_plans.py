import pytest

from feedline.errors import Error
from feedline.hooks.rank_choice import RankChoice
from feedline.study import effects
from feedline.study.manifest.cpu import Cpu
from feedline.study.manifest.host import Host
from feedline.study.manifest.memory import Memory
from feedline.study.plan import Plan, Setup, read_arguments, read_plan, write_plan
from feedline.study.settings import Settings, split


def read(tmp_path, content):
    path = tmp_path / "plan.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_plan(path)


def test_values_are_stored_in_canonical_text_and_the_last_stands():
    settings = Settings().with_values(
        split(["num_workers=2", "in_order=False", "num_workers= 04", "env.A=b=c"])
    )
    expected = {"accelerate": "off", "num_workers": "4", "in_order": "false", "env.A": "b=c"}
    assert settings.as_pairs() == expected
    changed = settings.with_values({"accelerate": "fast", "arg.size": "1"})
    assert changed.as_pairs() == expected | {"accelerate": "fast", "arg.size": "1"}


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("num_worker=4", "Did you mean num_workers?"),
        ("prefetch=4", "Did you mean prefetch_factor?"),
        ("start_method=spwan", "Did you mean spawn?"),
        ("pin_memory=ture", "Did you mean true?"),
        ("OMP_NUM_THREADS=1", "write env.OMP_NUM_THREADS"),
        ("num_workers=-1", "from 0 to 1024"),
        ("num_workers=2.5", "whole number"),
        ("num_workers=²", "whole number"),
        pytest.param("num_workers=" + "9" * 100_000, "whole number", id="huge"),
        ("prefetch_factor=0", "from 1 to"),
        ("env.=1", "no setting"),
        ("env.A B=1", "no name"),
        ("env.FEEDLINE_JOB=1", "is taken"),
        ("num_workers", "has no value"),
    ],
)
def test_a_bad_setting_is_refused_with_the_remedy(assignment, message):
    with pytest.raises(Error) as refused:
        Settings().with_values(split([assignment]))
    assert message in str(refused.value) and len(str(refused.value)) < 500


def test_settings_know_what_they_may_change():
    pairs = (
        "accelerate=fast accelerate=exact in_order=false num_workers=4 prefetch_factor=4 env.A=1"
    )
    found = [effects.may_change(*pair.split("=")) for pair in pairs.split()]
    assert found == ["pixels", None, "order", "order", None, None]


def test_a_plan_comes_back_as_it_was_written(tmp_path):
    settings = {"num_workers": "4", "in_order": "false", "env.A.b": '"x"\n', "arg.size": "007"}
    plan = Plan(settings, Setup("CPU", 2.5, versions={"torch": "2.9"}), (1.5, 1.25, 1.75))
    write_plan(tmp_path / "plan.toml", plan)
    assert read_plan(tmp_path / "plan.toml") == plan
    assert "\nnum_workers = 4\nin_order = false\n" in (tmp_path / "plan.toml").read_text()


@pytest.mark.parametrize(
    "content",
    [
        "format = 1\n[settings]\nnum_workers = 4\npin_memory = true\nenv.A = 1",
        '\ufeff[settings]\r\nnum_workers = "4"\r\npin_memory = "True"\r\n"env.A" = "1"',
        "num_workers = 4.0\npin_memory = true\n[env]\nA = 1",
        "format = 1\nsettings = {num_workers = 4, pin_memory = true, env = {A = '1'}}",
    ],
)
def test_a_plan_may_be_typed_in_several_ways(tmp_path, content):
    assert read(tmp_path, content) == Plan({"num_workers": "4", "pin_memory": "true", "env.A": "1"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("format = 2", "Upgrade it"),
        ("format = true", "Write format = 1"),
        ("[setings]\nnum_workers = 4", "Did you mean settings?"),
        ("[settings]\nnum_wokers = 4", "Did you mean num_workers?"),
        ("[settings]\nnum_workers = true", "whole number"),
        ("[settings]\nenv.A = [1]", "one value"),
        ('[settings]\nenv.A = "\\u0000"', "NUL"),
        ('[settings]\nenv.A = 1\n"env.A" = 2', "twice"),
        ("[settings]\naccelerate = exact", "line 2"),
        ("settings = 4", "not a table"),
        ("[made_for]\nnum_workers = 4", "Move it up"),
        ("[made_for.versions]\nstart_method = 'spawn'", "Move it up"),
        ("[made_for.versions]\n'env.A' = '1'", "Move it up"),
        ("[made_for]\ncores = 'many'", "made_for.cores"),
        ("[gain]\nratio = nan", "gain.ratio"),
        ("format = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_plan_is_refused_by_name(tmp_path, content, message):
    with pytest.raises(Error) as refused:
        read(tmp_path, content)
    assert message in str(refused.value) and "plan.toml" in str(refused.value)


def test_a_fraction_stays_as_it_was_typed(tmp_path):
    plan = read(tmp_path, "env.A = 1.10\narg.rate = 1e-4\n[made_for]\nversions.torch = 2.10")
    assert plan == Plan({"env.A": "1.10", "arg.rate": "1e-4"}, Setup(versions={"torch": "2.10"}))


def test_a_broken_plan_still_gives_its_arguments(tmp_path):
    (tmp_path / "plan.toml").write_text("format = 9\n[settings]\nwrong = 1\narg.size = 8")
    assert read_arguments(tmp_path / "plan.toml") == {"size": "8"}


def test_only_real_differences_of_the_machine_are_named():
    def machine(cores, ram_gib):
        return Host("a", cores, cores, cpu=Cpu("Zen"), memory=Memory(int(ram_gib * 2**30)))

    setup = Setup.of_host(machine(8, 64))
    assert setup.differences_on(machine(8, 63.8)) == Setup().differences_on(machine(1, 1)) == []
    assert setup.differences_on(machine(4, 32)) == [
        "usable cores: 8 in the plan, 4 here",
        "memory: 64.0 GiB in the plan, 32.0 GiB here",
    ]


@pytest.mark.parametrize(
    ("text", "world_size", "chosen"),
    [("0, 4-7", 6, [0, 4, 5]), ("10%", 30, [0, 1, 2]), ("0.1%", 8, [0]), ("9-999999999", 8, [])],
)
def test_ranks_are_chosen_by_number_or_share(text, world_size, chosen):
    choice = RankChoice.parse(text)
    assert [rank for rank in range(world_size) if choice.has(rank, world_size)] == chosen
    assert choice.is_empty_for(world_size) == (not chosen)


@pytest.mark.parametrize("text", ["", "7-4", "-1", "0%", "101%", "0,,1", "all", "1,10%"])
def test_bad_ranks_are_refused(text):
    with pytest.raises(Error, match="such as 0,4-7"):
        RankChoice.parse(text)
