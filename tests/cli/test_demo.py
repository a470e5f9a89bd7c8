from commands import feedline, read_summary
from feedline.demo.study import SCRIPT


def test_the_demo_proves_identical_batches(tmp_path):
    done = feedline("demo", "-o", tmp_path, "--repeats", 2)
    (result,) = read_summary(tmp_path)["experiments"]
    assert result["correctness"] == "identical"
    assert result["ci95"][0] <= result["ratio"] <= result["ci95"][1]
    assert f"Speed-up: {result['ratio']:.2f}x" in done.stdout
    assert "synthetic" in done.stdout
    assert "Bottleneck: " in done.stdout
    assert read_summary(tmp_path / "pairs" / "1-exact")["acceleration"]["native_fraction"] == 1
    assert "feedline" not in SCRIPT.read_text()


def test_a_broken_photo_is_named(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "empty.jpg").touch()
    done = feedline("demo", "--data", "photos", cwd=tmp_path, status=2)
    assert "empty.jpg cannot be read" in done.stderr
