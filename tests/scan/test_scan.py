"""`feedline scan`, against Pillow, ffprobe and the files' own sizes."""

import contextlib
import io
import json
import os
import random
import shutil
import tarfile
import warnings
from collections import Counter

import pytest
from PIL import ExifTags, Image, ImageOps

import pictures
from feedline import _core
from feedline.cli.main import main
from feedline.machine import cores
from feedline.machine.cgroup import Cgroup
from feedline.scan import examination
from ffprobe import assert_composition, probe
from tars import write_tar
from videos import H264, ffmpeg, make_video

ODD = os.fsdecode(b"[bold]caf\xe9 \x1b[31m. Two\n.png")
IMAGES = {"a.jpg": "RGB", "b.jpg": "L", ODD: "RGBA", "c.bmp": "RGB", "d.gif": "P"}
CAUSES = {
    "empty.jpg": "empty",
    "page.jpg": "HTML",
    "cut.jpg": "truncated",
    "cut.mp4": "truncated",
    "sound.mp4": "no video",
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("scan")
    images, videos, broken = (root / name for name in ("images", "videos", "broken"))
    for folder in (images, videos, broken):
        folder.mkdir()
    for number, (name, mode) in enumerate(IMAGES.items()):
        pictures.textured(40 + number, 30, seed=number).convert(mode).save(images / name)
    make_video(videos / "long.mp4", f"{H264} -g 40 -bf 0", frames=120)
    make_video(videos / "intra.mkv", "-c:v mpeg4 -g 1", frames=70, size=(64, 48), fps=10)
    make_video(videos / "vp9.webm", "-c:v libvpx-vp9 -deadline realtime -g 25", frames=75, fps=25)
    (broken / "empty.jpg").touch()
    (broken / "page.jpg").write_text("<html>Access denied</html>")
    (broken / "cut.jpg").write_bytes((images / "a.jpg").read_bytes()[:-200])
    (broken / "cut.mp4").write_bytes((videos / "long.mp4").read_bytes()[:4000])
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", broken / "sound.mp4")
    return root


@pytest.fixture
def scan(capsys):
    def scanned(*arguments):
        assert main(["scan", "--json", *map(str, arguments)]) == 0
        result = json.loads(capsys.readouterr().out)
        assert result["format"] == 1
        assert {key for key in result if result[key] is None} == set(result["not_measured"])
        return result

    return scanned


def files_of(data):
    return sorted(data.glob("*/*"))


def pack(shard, files, mode="w"):
    with tarfile.open(shard, mode) as tar:
        for path in files:
            tar.add(path, f"{path.stem.replace('.', '')}-{path.suffix[1:]}{path.suffix}")
    return shard


def as_folder(data, _):
    return [data]


def as_files(data, _):
    return files_of(data)


def as_manifest(data, scratch):
    rows = [
        {"caption": "a.jpg" if n == 0 else "x", "path": str(p.relative_to(data))}
        for n, p in enumerate(files_of(data))
    ]
    # JSON holds only Unicode.
    shutil.copy(data / "images" / ODD, scratch / "odd.png")
    rows = [row | {"path": str(scratch / "odd.png")} if ODD in row["path"] else row for row in rows]
    (scratch / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return [scratch / "rows.jsonl", "--root", data]


def as_shards(data, scratch):
    pack(scratch / "0.tar", files_of(data)[:6])
    pack(scratch / "1.tar.gz", files_of(data)[6:], "w:gz")
    return [scratch]


@pytest.fixture(scope="module")
def probes(data):
    return [probe(path) for path in (data / "videos").iterdir()]


@pytest.mark.parametrize("form", [as_folder, as_files, as_manifest, as_shards])
def test_each_source(scan, data, probes, tmp_path, form):
    result = scan(*form(data, tmp_path))
    assert (result["samples"], result["examined"], result["is_sample"]) == (13, 13, False)

    images, paths = result["images"], list((data / "images").iterdir())
    opened = [Image.open(path) for path in paths]
    assert images["formats"] == Counter(image.format for image in opened)
    assert images["modes"] == Counter(image.mode for image in opened)
    assert images["resolutions"] == Counter("{}x{}".format(*image.size) for image in opened)
    assert (images["width"]["p50"], images["height"]["max"]) == (42, 30)
    assert images["total_bytes"] == sum(path.stat().st_size for path in paths)

    videos = result["videos"]
    assert_composition(videos["stored"], probes)
    assert videos["pixel_formats"] == Counter(each["pixel_formats"] for each in probes)
    assert videos["total_bytes"] == sum(p.stat().st_size for p in (data / "videos").iterdir())
    assert videos["open_s"]["p50"] > 0

    assert ["'caption' is left out" in each for each in result["warnings"]] == [True] * (
        form is as_manifest
    )

    assert len(result["broken"]) == len(CAUSES)
    for name, cause in CAUSES.items():
        stem, extension = name.split(".")
        (found,) = (
            each
            for each in result["broken"]
            if stem in each["cause"] + each["name"].rpartition("/")[2]
            and each["name"].endswith(extension)
        )
        assert cause in found["cause"]
        assert found["remedy"]


def test_images_that_exif_would_turn_are_counted(scan, tmp_path, capsys):
    picture = pictures.textured(40, 30, seed=0)
    for orientation in range(10):
        (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
        for extension in ("jpg", "png", "webp", "tiff") if orientation == 6 else ("jpg",):
            picture.save(tmp_path / f"{orientation}.{extension}", exif=exif)
    picture.save(tmp_path / "xmp.jpg", xmp=b'<x tiff:Orientation="8"/>')
    picture.save(tmp_path / "damaged.png", exif=b"Exif\0\0neither MM nor II")
    turned = Counter()
    for path in set(tmp_path.iterdir()) - {tmp_path / "damaged.png"}:
        image = Image.open(path)
        if image.tobytes() != ImageOps.exif_transpose(image).tobytes():
            turned[str(image.getexif()[ExifTags.Base.Orientation])] += 1
    result = scan(tmp_path)
    assert (result["images"]["exif_orientations"], result["broken"]) == (turned, [])
    main(["scan", str(tmp_path)])
    printed = " ".join(capsys.readouterr().out.split())
    assert f"{turned.total()} images will load sideways ({turned['6'] + turned['8']})," in printed
    assert "exif=True" in printed


def test_frames_decoded_follow_the_keyframes(scan, data):
    def decoded(name):
        recipes = scan(data / "videos" / name)["videos"]["recipes"]
        return {
            (recipe["frames"], each["reader"], each["is_estimate"], each["frames_used"]): each[
                "frames_decoded"
            ]
            for recipe in recipes
            for each in recipe["decoding"]
        }

    intra = decoded("intra.mkv")
    assert intra["Window(16, 4)", "feedline", False, 16] == 16
    assert intra["Window(16, 4)", "decord, torchcodec", True, 16] == 16
    # Frames 0, 17, 34, 51, 68, 85, 102 and 119, with keyframes at 0, 40 and 80.
    long = decoded("long.mp4")
    assert long["Uniform(8)", "feedline", False, 8] == 35 + 29 + 40
    assert long["Uniform(8)", "decord, torchcodec", True, 8] == 35 + 29 + 40
    assert long["Uniform(8)", "opencv", True, 8] == 1 + 18 + 35 + 52 + 29 + 46 + 23 + 40


def test_each_recipe_pays_for_an_opening_that_decodes(scan, tmp_path):
    videos = scan(make_video(tmp_path / "a.mpg", "-c:v mpeg2video -g 1", frames=70))["videos"]
    assert videos["numbering"] == {"decoded": 1}
    for recipe in videos["recipes"]:
        assert recipe["decoding"][0]["frames_decoded"] >= 70 + recipe["decoding"][0]["frames_used"]


def test_content_decides_the_kind(scan, data, tmp_path):
    shutil.copy(data / "videos" / "long.mp4", tmp_path / "video.jpg")
    shutil.copy(data / "images" / "a.jpg", tmp_path / "image.mp4")
    make_video(tmp_path / "animated.gif", "", frames=5)
    result = scan(tmp_path)
    assert result["images"]["formats"] == {"JPEG": 1}
    assert result["videos"]["stored"]["codecs"] == {"gif": 1, "h264": 1}
    assert scan(shutil.copy(tmp_path / "video.jpg", tmp_path / "bare"))["videos"]["count"] == 1
    (cut,) = scan(shutil.copy(data / "broken" / "cut.mp4", tmp_path / "cut"))["broken"]
    assert cut["cause"].startswith("it is truncated")


def test_a_large_data_set_is_sampled_and_says_so(scan, data, tmp_path, capsys, monkeypatch):
    # Sorted by kind, so that its first rows would mislead.
    rows = ["image", *["images/a.jpg"] * 300, *["images/c.bmp"] * 300]
    (table := tmp_path / "rows.list").write_text("\n".join(rows))
    monkeypatch.setattr(examination, "USUAL_SAMPLES", 100)
    result = scan(table, "--root", data)
    assert (result["samples"], result["examined"], result["is_sample"]) == (600, 100, True)
    assert 30 < result["images"]["formats"]["BMP"] < 70
    assert scan(table, "--root", data) == result
    assert scan(table, "--root", data, "--samples", "all")["images"]["count"] == 600
    main(["scan", str(table), "--root", str(data), "--samples", "7"])
    assert "a random sample of 7" in capsys.readouterr().out


def test_rows_of_several_kinds(scan, data, tmp_path):
    rows = [
        {"image": ["images/a.jpg", "images/b.jpg"]},
        {"video": "videos/long.mp4", "image": None},
        {"text": "alone"},
        {"image": "images/St. Ives.jpg"},
        {"video": "ftp://user:s3cr3t@example.invalid/a.mp4?token=s3cr3t"},
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join([*map(json.dumps, rows), "{oops"]))
    result = scan(tmp_path / "rows.jsonl", "--root", data)
    assert result["media_columns"] == ["image", "video"]
    assert (result["images"]["count"], result["videos"]["count"]) == (2, 1)
    assert result["without_media"] == 1
    missing, address, malformed = result["broken"]
    assert missing["name"].endswith("rows.jsonl, line 4")
    assert "St. Ives.jpg: No such file" in missing["cause"]
    assert "reads only files" in address["cause"]
    assert malformed["remedy"] == "Mend or remove it"
    assert "s3cr3t" not in json.dumps(result)


def test_parquet(scan, data, tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    contents = [(data / name).read_bytes() for name in ("images/a.jpg", "videos/long.mp4")]
    table = pyarrow.table({"media": [*contents, b"neither"], "origin": ["1.jpg", "2.mp4", "3.png"]})
    parquet.write_table(table, tmp_path / "part.parquet")
    result = scan(tmp_path)
    assert (result["images"]["count"], result["videos"]["count"]) == (1, 1)
    (broken,) = result["broken"]
    assert "as a video" in broken["cause"]
    assert "'origin' is left out" in result["warnings"][0]
    assert result["shards"]["samples"]["max"] == 3


def test_a_damaged_shard_is_listed_and_the_others_are_scanned(scan, data, tmp_path):
    whole = pack(tmp_path / "0.tar", (data / "videos").iterdir())
    (tmp_path / "1.tar").write_bytes(whole.read_bytes()[:3000])
    result = scan(f"{tmp_path}/{{0..1}}.tar")
    assert result["videos"]["count"] == 3
    assert [each["name"] for each in result["broken"]] == [str(tmp_path / "1.tar")]


def test_a_format_that_pillow_cannot_read_is_not_called_unknown(scan, tmp_path):
    (tmp_path / "phone.jpg").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    (tmp_path / "scan.tiff").write_bytes(b"II*\0\x08\0\0\0")
    phone, tiff = scan(tmp_path)["broken"]
    assert "HEIC" in phone["cause"]
    assert "header is truncated" in tiff["cause"]


def test_odd_names_stay_text(scan, tmp_path, capsys):
    (tmp_path / ODD).touch()
    assert scan(tmp_path)["broken"][0]["name"] == str(tmp_path / ODD)
    main(["scan", str(tmp_path)])
    assert r"[bold]caf\udce9 \x1b[31m. Two\n.png: it is empty. Replace" in capsys.readouterr().out


def test_without_ffmpeg_no_video_is_called_broken(scan, data, monkeypatch):
    def refuse(*_):
        raise _core.Unavailable("FFmpeg is missing")

    monkeypatch.setattr(_core.MediaFile, "examine_video", refuse)
    result = scan(data)
    assert (result["images"]["count"], len(result["broken"])) == (5, 3)
    assert "FFmpeg is missing" in result["not_measured"]["videos"]


def variants():
    """Each is large enough for `--check headers` to read only its ends."""
    noise = Image.frombytes("RGBA", (260, 200), random.Random(0).randbytes(260 * 200 * 4))
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    for mode in ("L", "RGB", "CMYK"):
        yield noise.convert(mode), "JPEG", {"progressive": mode == "L"}
    yield noise.convert("RGB"), "JPEG", {"icc_profile": bytes(40_000), "exif": exif}
    yield noise.convert("RGB"), "MPO", {"save_all": True, "append_images": [noise.convert("RGB")]}
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16"):
        yield (
            noise.convert("L" if ";" in mode else "RGBA").convert(mode),
            "PNG",
            {"compress_level": 0},
        )
    for mode in ("RGB", "RGBA"):
        yield noise.convert(mode), "WEBP", {"lossless": mode == "RGB", "method": 0}


@pytest.fixture(scope="module")
def encodings():
    contents = []
    for image, kind, options in variants():
        image.save(stored := io.BytesIO(), kind, **options)
        contents.append(stored.getvalue())
    return contents


@pytest.mark.parametrize("check", ["headers", "structure", "pixels"])
def test_every_check_agrees_with_pillow_and_finds_a_cut(scan, encodings, tmp_path, check):
    for number, content in enumerate(encodings):
        (tmp_path / f"{number}.jpg").write_bytes(content)
        (tmp_path / f"{number} trailer.jpg").write_bytes(content + b"trailer")
        (tmp_path / f"{number} cut.jpg").write_bytes(content[: len(content) // 3])
    result, opened = (
        scan(tmp_path, "--check", check),
        2 * [Image.open(io.BytesIO(each)) for each in encodings],
    )
    assert result["images"]["formats"] == Counter(image.format for image in opened)
    assert result["images"]["modes"] == Counter(image.mode for image in opened)
    assert result["images"]["resolutions"] == {"260x200": len(opened)}
    assert result["images"]["exif_orientations"] == {"6": 2}
    assert result["total_bytes"] == 2 * sum(map(len, encodings)) + 7 * len(encodings)
    assert {each["name"] for each in result["broken"]} == set(map(str, tmp_path.glob("*cut.jpg")))


def test_what_each_check_misses(scan, encodings, tmp_path):
    jpeg, png = encodings[1], encodings[9]
    (tmp_path / "marker.jpg").write_bytes(jpeg[:9000] + b"\xff\xc0\0\3" + jpeg[9004:])
    (tmp_path / "pixels.png").write_bytes(png[:41] + bytes(200) + png[241:])
    for check, names in {
        "headers": [],
        "structure": ["marker"],
        "pixels": ["marker", "pixels"],
    }.items():
        broken = scan(tmp_path, "--check", check)["broken"]
        assert [os.path.basename(each["name"])[:-4] for each in broken] == names


def test_a_mutated_header_is_read_as_pillow_reads_it(scan, encodings, tmp_path):
    draw, loadable, modes = random.Random(0), set(), Counter()
    for number in range(300):
        content = bytearray(encodings[draw.choice([1, 6, 8, 12])])
        content[draw.randrange(draw.choice([32, 180]))] = draw.randrange(256)
        (path := tmp_path / f"{number}.jpg").write_bytes(content)
        with contextlib.suppress(Exception), warnings.catch_warnings(), Image.open(path) as image:
            warnings.simplefilter("ignore")
            image.load()
            loadable.add(str(path))
            modes[image.mode] += 1
    result = scan(tmp_path, "--check", "pixels")
    assert {each["name"] for each in result["broken"]} == set(
        map(str, tmp_path.iterdir())
    ) - loadable
    assert result["images"]["modes"] == modes
    assert 50 < len(loadable) < 250


def test_captions(scan, data, tmp_path, capsys):
    texts = ["A red  fox", "", " \t", "犬\u3000と\u00a0猫 🐈 too", "one", None, "a b c d e f g h"]
    rows = [
        {
            "image": "images/a.jpg",
            "caption": text,
            "id": "x",
            "said": ["two words more", "and then two"],
        }
        for text in texts
    ]
    (table := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    image = (data / "images/a.jpg").read_bytes()
    members = {}
    for number, text in enumerate(texts):
        members |= {f"{number}.jpg": image} | (
            {} if text is None else {f"{number}.txt": text.encode()}
        )
    caption, said = scan(table, "--root", data)["captions"]
    (member,) = scan(write_tar(tmp_path / "0.tar", members))["captions"]
    assert (member.pop("column"), caption.pop("column")) == ("txt", "caption")
    assert member == caption
    assert (caption["count"], caption["empty"], said["count"], said["empty"]) == (7, 3, 14, 0)
    filled = [text for text in texts if text and text.split()]
    for key, length in {"characters": len, "words": lambda text: len(text.split())}.items():
        lengths = sorted(map(length, filled))
        assert (caption[key]["p50"], caption[key]["max"]) == (lengths[1], lengths[3])
    (named,) = scan(table, "--root", data, "--caption", "ID")["captions"]
    assert (named["column"], named["words"]["max"]) == ("id", 1)
    main(["scan", str(table), "--root", str(data)])
    assert "7 captions in 'caption' Empty 3 (43%)" in " ".join(capsys.readouterr().out.split())


def test_shard_balance_is_of_all_shards_even_in_a_sample(scan, data, tmp_path, capsys):
    image = (data / "images/a.jpg").read_bytes()
    counts = {"0.tar": 9, "1, sample 1.tar": 1, "2.tar": 0, "3.tar.gz": 2}
    paths = [
        write_tar(
            tmp_path / name,
            {f"{n}.jpg": image for n in range(count)},
            "w:gz" if "gz" in name else "w",
        )
        for name, count in counts.items()
    ]
    result = scan(tmp_path, "--samples", "3")
    shards, sizes = result["shards"], [path.stat().st_size for path in paths]
    assert [tuple(each.values()) for each in shards["each"]] == [
        *zip(map(str, paths), counts.values(), sizes, strict=True)
    ]
    assert (result["total_bytes"], result["total_bytes_is_estimate"]) == (sum(sizes), False)
    assert shards["samples"] == pytest.approx(
        {"min": 0, "median": 1.5, "max": 9, "variation": 12.5**0.5 / 3}
    )
    assert [tuple(each.values()) for each in shards["by_shard"]] == [
        (2, 3, 9, pytest.approx(1 / 3)),
        (8, 0, 9, pytest.approx(5 / 6)),
    ]
    main(["scan", str(tmp_path)])
    assert "2 readers get 3 to 9 samples each, and idle for 33%" in capsys.readouterr().out
    repeated = scan(paths[1], paths[1], paths[2], paths[0], paths[1])["shards"]["each"]
    assert [each["samples"] for each in repeated] == [1, 1, 0, 9, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "No such file"),
        (["."], "name a manifest"),
        (["gs://key:s3cr3t@bucket/a.tar"], "reads only files"),
        (["names.csv"], "with --media: there are 'id', 'label'"),
        (["train.txt"], "--delimiter space --columns file,label"),
        (["names.csv", "--media", "file"], "has no column"),
        (["names.csv", "--encoding", "nonesuch"], "such as 'cp1252'"),
        (["names.csv", "names.csv"], "one at a time"),
    ],
)
def test_what_cannot_be_scanned(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "names.csv").write_text("id,label\nabc,1\n")
    (tmp_path / "train.txt").write_text("a.mp4 3\nb.mp4 4\n")
    assert main(["scan", *arguments]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out and "s3cr3t" not in printed.err


def test_a_quota_limits_the_threads_that_decode(data, scan, monkeypatch):
    """More would be throttled, which lengthens the times that a scan reports."""
    pools, real = [], examination.ThreadPoolExecutor
    monkeypatch.setattr(examination, "ThreadPoolExecutor", lambda n: pools.append(n) or real(n))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr(cores, "read_cgroup", lambda *_: Cgroup("v2", cpu_quota_cores=3))
    assert scan(data / "images")["examined"] == len(IMAGES)
    assert pools == [3]
