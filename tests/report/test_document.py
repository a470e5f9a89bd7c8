"""What the report says. Its Markdown is read back by markdown-it-py, and its commands by bash."""

import html
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import summaries
from feedline.cli.main import main
from feedline.report.document import markdown, model, outline, page, scales, shell
from feedline.report.terminal import printable
from feedline.study.experiments.records import Change
from feedline.study.findings.finding import Finding

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
SECTIONS = [
    *("Set-up", "Workload definitions", "Throughput", "Where a step's time goes"),
    *("Timeline of workers and ranks", "Memory over time", "Tails and the slowest samples"),
    *("Restarts", "Observed bottlenecks", "Hypotheses", "Experiments", "Compatible tools"),
    *("Rollout and rollback", "Sources", "What was not measured"),
]


def sections(text):
    """The first screen is under the empty name."""
    opening, *rest = re.split(r"^## (.*)$", text, flags=re.MULTILINE)
    return {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}


def told(summary):
    return sections(markdown.render(outline.compose(summary)))


def test_both_forms_have_every_section_in_order(reports):
    for folder in reports.values():
        assert list(sections(folder.markdown.read_text()))[1:] == SECTIONS
        titles = re.findall(r"<section .*\n<h2>(.*)</h2>", folder.html.read_text())
        assert list(map(html.unescape, titles)) == SECTIONS


def test_a_profile_proposes_a_test_and_claims_no_gain(reports):
    opening = sections(reports["profile"].markdown.read_text())[""]
    assert "waits for data 60% of the time" in opening
    assert "36 min of each hour" in opening
    assert "feedline tune -- python train.py --data '/data/my photos'" in opening
    assert "not yet tested" in opening
    assert "Also suspected: too few loader workers" in opening


def test_observations_and_hypotheses_are_kept_apart(reports):
    parts = sections(reports["profile"].markdown.read_text())
    observed, supposed = summaries.FINDINGS
    places = {
        observed.evidence: "Observed bottlenecks",
        observed.hypothesis: "Hypotheses",
        supposed.hypothesis: "Hypotheses",
        supposed.evidence: "Hypotheses",
    }
    for claim, place in places.items():
        assert [name for name in SECTIONS if claim in parts[name]] == [place]


def test_a_healthy_job_gets_no_advice(reports):
    text = reports["healthy"].markdown.read_text()
    assert text.startswith("# Data loading does not slow this job")
    assert not re.search(r"feedline (tune|run|ab|gate)|Ruled out|Remedy", text)


def test_a_fault_is_named_though_the_loader_keeps_up(base):
    leak = Finding("memory_leak", "observed", "It grows.", remedy="Bound the cache.")
    opening = told(
        replace(base, findings=[Finding("compute_bound", "observed", "No wait."), leak])
    )[""]
    assert "memory that keeps growing" in opening.splitlines()[0]
    assert "Bound the cache." in opening


def test_a_tune_gives_its_gain_its_criteria_and_its_commands(base, reports):
    parts, folder = sections(reports["tune"].markdown.read_text()), base.nodes[0].folder
    assert "1.58x as fast, with identical batches" in parts[""]
    assert "1.53x to 1.63x" in parts[""]
    assert "The plan saves 22 min of each hour" in parts[""]
    assert "| 320 → 506 | 200.0 ms → 100.0 ms |" in parts[""]
    assert "accelerate=fast gave 2.10x, but needs --allow pixels" in parts[""]
    rollout = parts["Rollout and rollback"]
    assert "1.29" in rollout
    assert "12 GiB" in rollout
    for command in (
        f"feedline run --plan {folder.plan} -- python",
        f"feedline run --plan {folder.plan} --metrics",
        "feedline profile -o before --warmup 2 --steps 40 --seed 0 --digest -- python",
        f"feedline profile -o after --warmup 2 --steps 40 --seed 0 --digest --plan {folder.plan} ",
        f"feedline gate before after --criteria {folder.criteria}",
        "FEEDLINE_DISABLE=1",
    ):
        assert command in rollout
    assert "feedline ab --vary accelerate=off,exact,fast " in parts["Experiments"]
    assert parts["Experiments"].count("`runs/") == 55
    assert parts["Experiments"].count("feedline profile --set") == 6


def with_settings(summary, settings):
    nodes = [replace(n, record=replace(n.record, settings=settings)) for n in summary.nodes]
    return replace(summary, nodes=nodes)


def test_a_rollout_adds_only_the_settings_that_the_plan_lacks(base):
    settings = {"accelerate": "off", "num_workers": "8", "page_cache": "cold"}
    tuned = with_settings(summaries.tuned(base), settings | {"env.HF_TOKEN": "REDACTED"})
    lines = told(tuned)["Rollout and rollback"].splitlines()
    added = [re.findall(r"--set (\S+)=", line) for line in lines if "--plan" in line]
    assert added == [["env.HF_TOKEN"], ["page_cache", "env.HF_TOKEN"], ["env.HF_TOKEN"]]


def test_a_canary_is_one_rank_where_ranks_may_differ(base):
    tuned = summaries.tuned(summaries.scaled(base, ranks=8))
    assert "--ranks 0" in told(tuned)["Rollout and rollback"]
    scripted = with_settings(tuned, {"accelerate": "off", "arg.size": "224"})
    assert "--ranks" not in told(scripted)["Rollout and rollback"]


def test_a_plan_does_not_hide_a_fault_that_no_setting_mends(base):
    tuned = summaries.tuned(base)
    fault = Finding("duplicate_samples", "observed", "All ranks agree.", remedy="Shard the stream.")
    assert "Shard the stream." in told(replace(tuned, findings=[fault, *tuned.findings]))[""]


@pytest.mark.parametrize(("ratio", "is_open"), [(1.4, True), (1.0, False)])
def test_a_likely_gain_that_noise_hides_asks_for_more_time(base, ratio, is_open):
    tuned = summaries.tuned(base)
    decision = replace(tuned.decision, plan={}, confirmation=None, choices=[], allow=["order"])
    noisy = summaries.experiment("accelerate=exact", "off", ratio, spread=2)
    opening = told(replace(tuned, experiments=[noisy], decision=decision))[""]
    assert ("feedline tune --budget 30m --allow order -- python" in opening) == is_open


def test_experiments_that_all_failed_give_their_reason_and_no_other_advice(base):
    failed = summaries.experiment("accelerate=exact", "off", None, problems=["A run died."])
    opening = told(replace(base, findings=summaries.FINDINGS, experiments=[failed]))[""]
    assert "run them again\n\naccelerate=exact: A run died." in opening


def test_a_plan_that_saves_memory_and_no_time_says_so(base):
    tuned, smaller = summaries.tuned(base), Change(5e9, 3e9, 0.6, [0.55, 0.65])
    last = summaries.experiment("plan=compact_index=true", "baseline", 1, peak_memory_bytes=smaller)
    opening = told(replace(tuned, experiments=[*tuned.experiments[:-1], last]))[""]
    assert opening.startswith("# The plan cuts peak memory by 40%, with identical batches")
    assert "plan saves" not in opening


def test_an_ab_advises_a_saving_of_memory_that_costs_no_time(base):
    smaller = {"peak_memory_bytes": Change(5e9, 3e9, 0.6, [0.55, 0.65])}
    for ratio, is_advised in (1, True), (0.85, False):
        arm = summaries.experiment("compact_index=true", "false", ratio, 1.3, **smaller)
        opening = told(replace(base, experiments=[arm]))[""]
        assert ("feedline run --set compact_index=true" in opening) == is_advised


def test_a_warm_cache_is_no_way_to_train(base):
    arm = summaries.experiment("page_cache=warm", "cold", 3)
    opening = told(replace(base, findings=summaries.FINDINGS, experiments=[arm]))[""]
    assert "Make reading cheaper" in opening
    assert "feedline run" not in opening


@pytest.mark.parametrize(("outcome", "is_advised"), [("over_memory", False), ("not_run", True)])
def test_what_tune_found_harmful_is_not_advised_by_hand(base, outcome, is_advised):
    tuned, finding = summaries.tuned(base), replace(summaries.FINDINGS[1], remedy="Pass 14.")
    choices = [replace(tuned.decision.choices[2], outcome=outcome, experiment=None)]
    decision = replace(tuned.decision, plan={}, confirmation=None, choices=choices)
    opening = told(replace(tuned, findings=[finding], experiments=[], decision=decision))[""]
    assert ("Pass 14." in opening) == is_advised


def test_a_job_on_a_busy_host_is_not_called_healthy(base):
    opening = told(replace(base, findings=[Finding("compute_bound", "hypothesis", "Busy.")]))[""]
    assert "Profile again on a quiet host" in opening
    assert not re.search("does not slow|Nothing worth|Little or no", opening)


def test_every_link_leads_somewhere(reports):
    text = reports["tune"].html.read_text()
    anchors = {f"#{name}" for name in re.findall(r' id="(\w+)"', text)}
    addresses = set(re.findall(r'href="([^"]*)"', text))
    assert all(each in anchors or each.startswith("https://") for each in addresses)
    assert "docs/reference/loader.md" in text


@pytest.mark.parametrize(
    "change",
    [{"correctness": "different"}, {"ratio": None, "ci95": None, "problems": ["It died."]}],
)
def test_an_unsound_experiment_is_never_called_a_gain(base, change):
    tuned = summaries.tuned(base)
    *others, last = tuned.experiments
    opening = told(replace(tuned, experiments=[*others, replace(last, **change)]))[""]
    assert "not confirmed" in opening
    assert "1.58" not in opening
    alone = replace(base, experiments=[replace(others[0], **change)])
    assert "feedline run" not in told(alone)[""]


def test_the_winner_of_an_ab_keeps_the_batches_and_the_other_settings(base):
    arms = [
        summaries.experiment("num_workers=12", "8", 1.3),
        summaries.experiment("num_workers=16", "8", 1.6, correctness="same_samples"),
    ]
    (node,) = base.nodes
    record = replace(node.record, settings={"accelerate": "off", "num_workers": "8"})
    opening = told(replace(base, nodes=[replace(node, record=record)], experiments=arms))[""]
    assert "feedline run --set num_workers=12 --set accelerate=off -- python" in opening


def test_1024_ranks_stay_small_and_the_worst_is_named(reports):
    large = reports["large"]
    assert large.html.stat().st_size < 300_000
    assert large.markdown.stat().st_size < 50_000
    parts = sections(large.markdown.read_text())
    assert parts[""].startswith("# Rank 700 waits")
    assert "| 700 on node-87 |" in parts["Timeline of workers and ranks"]


def test_the_sources_are_those_that_are_cited(reports):
    for folder in reports.values():
        parts = sections(folder.markdown.read_text())
        listed = re.findall(r"^\| \\\[(\d+)", parts["Sources"], re.MULTILINE)
        cited = re.findall(r"\[\\\[(\d+)\\\]\]\(<#sources>\)", "".join(parts.values()))
        assert set(listed) == set(cited)
    assert re.search(r"\| 20\d\d", sections(reports["profile"].markdown.read_text())["Sources"])


def read_back(*blocks):
    """The kinds of the blocks, and each line's text. Any markup but code and bold fails."""
    section = model.Section("a", "A", blocks)
    text = markdown.render(model.Document("A", "plain", "A", {}, [], [], [section], "A"))
    tokens = PARSER.parse(text)
    spans = [token.children for token in tokens if token.type == "inline"]
    kinds = {span.type for line in spans for span in line}
    assert kinds <= {"text", "code_inline", "strong_open", "strong_close"}
    return [t.type for t in tokens], ["".join(s.content for s in line).strip() for line in spans]


def in_every_place(name):
    code = model.Code(name)
    return (
        *(model.Paragraph(name), model.Heading(name), model.Bullets([name, code])),
        model.Table(["A", "A"], [[name, code]]),
        model.Facts([("A", name), ("B", name), ("B", name)]),
        model.Command(shell.command([name]).line),
    )


def check_stays_text(name):
    kinds, lines = read_back(*in_every_place(name))
    usual_kinds, usual_lines = read_back(*in_every_place("NAME"))
    assert kinds == usual_kinds
    shown = printable(name).strip()
    assert lines == [line.replace("NAME", shown) for line in usual_lines]


@pytest.mark.parametrize("name", summaries.AWKWARD, ids=range(len(summaries.AWKWARD)))
def test_a_name_stays_text_in_markdown(name):
    check_stays_text(name)


@given(st.text("a1 _*`|\\<>[]()#-+=.~&;!:\n", min_size=1, max_size=8).filter(str.strip))
def test_any_punctuation_stays_text_in_markdown(name):
    check_stays_text(name)


def test_a_shell_reads_a_command_back():
    words = [*summaries.AWKWARD, "", "it's\ta\\n", "*"]
    line = shell.command(["printf", "%s\\0", *words]).line
    assert line.isprintable()
    output = subprocess.check_output(["bash", "-c", line])
    assert output.split(b"\0")[:-1] == [os.fsencode(word) for word in words]


@given(st.floats(0, 1e15))
def test_an_axis_holds_its_values_with_few_distinct_ticks(most):
    for axis in (scales.amounts(most), scales.times(most)):
        labels = [label for _, label in axis.ticks]
        assert axis.high >= most * (1 - 1e-9)
        assert 2 <= len(set(labels)) == len(labels) <= 7


@pytest.mark.parametrize("fault", ["bug", "disk"])
def test_a_report_that_fails_leaves_the_job_its_status(tmp_path, monkeypatch, capfd, fault):
    code = "raise SystemExit(7)"
    if fault == "bug":
        monkeypatch.setattr(page, "render", lambda document: 1 / 0)
    else:
        code = f"import os; os.mkdir({str(tmp_path / 'report.html')!r}); {code}"
    assert main(["profile", "-o", str(tmp_path), "--", sys.executable, "-c", code]) == 7
    assert "report could not be written" in capfd.readouterr().err
    assert (tmp_path / "summary.json").is_file()
