"""Shrunk images against Pillow's resize of the originals, and videos against ffprobe and ffmpeg."""

import io
import json
import subprocess

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

import feedline as fl
import pictures
from feedline.pack import PackOptions, pack
from tars import samples_in
from videos import H264, displayed, ffmpeg, make_video


def packed(data, **options):
    """By the original's name: the new extension and content."""
    shards = pack(data, data.with_name("out"), PackOptions(**options)).shards
    return {
        sample["source_key"].decode(): next(iter(sample.items()))
        for sample in samples_in(shards).values()
    }


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def smooth(width, height):
    return pictures.textured(8, 6, seed=1).resize((width, height), Image.Resampling.BICUBIC)


def error(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


def test_every_mode_loads_as_the_resized_original_does(data):
    picture = smooth(320, 200)
    clear = picture.convert("RGBA")
    clear.putalpha(Image.linear_gradient("L").resize(picture.size).point(lambda x: 255 * (x > 128)))
    deep = Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)
    deep_mode = Image.open(io.BytesIO(pictures.encode(deep, "PNG"))).mode  # "I" in an old Pillow.
    # The name, the image, and the extension, mode and most error that it comes out with.
    cases = [
        ("rgb.JPG", picture, "jpg", "RGB", 3),
        ("gray.jpeg", picture.convert("L"), "jpeg", "L", 2),
        ("cmyk.jpg", picture.convert("CMYK"), "jpg", "RGB", 3),
        ("clear.png", clear, "png", "RGBA", 0),
        ("clear_gray.png", clear.convert("LA"), "png", "LA", 0),
        ("deep.png", deep, "png", deep_mode, 1),
        ("lossy.webp", picture, "webp", "RGB", 3),
        ("plain.bmp", picture, "png", "RGB", 0),
        ("plain.tiff", picture, "png", "RGB", 0),
    ]
    for name, image, *_ in cases:
        image.save(data / name)
    found = packed(data, short_side=50, quality=95)
    for name, _, extension, mode, most_error in cases:
        assert (found[name][0], Image.open(io.BytesIO(found[name][1])).mode) == (extension, mode)
        expected = fl.load_image(
            data / name, lambda it: it.resize((80, 50), Image.Resampling.BICUBIC)
        )
        assert error(fl.load_image(found[name][1], lambda it: it), expected) <= most_error, name
    alpha = Image.open(io.BytesIO(found["clear.png"][1])).getchannel("A")
    assert error(alpha, clear.getchannel("A").resize((80, 50), Image.Resampling.BICUBIC)) == 0


def test_a_mask_gains_no_label_and_what_is_small_or_animated_stays(data):
    mask = Image.fromarray((np.indices((90, 120)).sum(0) // 7 % 2 * 9).astype(np.uint8))
    mask.putpalette(list(range(255)) * 3)
    mask.save(data / "mask.png", transparency=9)
    smooth(400, 30).save(data / "small.jpg")
    smooth(30, 20).save(data / "small.bmp")
    smooth(90, 90).save(
        data / "moving.png", save_all=True, append_images=[smooth(90, 90).rotate(90)]
    )
    found = packed(data, short_side=30)
    small = Image.open(io.BytesIO(found.pop("mask.png")[1]))
    assert (small.size, small.mode, set(small.tobytes())) == ((40, 30), "P", {0, 9})
    assert small.info["transparency"] == 9
    assert all(content == (data / name).read_bytes() for name, (_, content) in found.items())


def test_orientation_and_colour_profile_survive(data):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    for extension in ("jpg", "png", "webp", "tiff"):
        smooth(120, 80).save(data / f"a.{extension}", exif=exif, icc_profile=profile)
    for name, (_, content) in packed(data, short_side=40).items():
        for turn in (Image.Image.copy, ImageOps.exif_transpose):
            before, after = turn(Image.open(data / name)), turn(Image.open(io.BytesIO(content)))
            assert after.size == (before.width // 2, before.height // 2)
            assert error(after, before.resize(after.size)) < 5, name
        assert after.info["icc_profile"] == profile


def probed(path):
    entries = "stream=codec_type,color_space,color_range,color_transfer:frame=media_type,key_frame,best_effort_timestamp_time"  # noqa: E501
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_entries", entries, path]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    frames = [each for each in found["frames"] if each["media_type"] == "video"]
    times_s = np.array([float(each["best_effort_timestamp_time"]) for each in frames])
    keyframes = [place for place, each in enumerate(frames) if each["key_frame"]]
    return found["streams"], times_s - times_s[0], keyframes


LONG = f"{H264} -g 99"
VIDEOS = {
    "hd.mp4": f"{LONG} -colorspace bt709 -color_trc bt709 -color_range tv",
    "full.mkv": f"{LONG} -pix_fmt yuvj420p -colorspace bt470bg",
    "deep.mkv": "-c:v ffv1 -pix_fmt yuv422p10le -colorspace bt709 -color_range pc",
    "gaps.mp4": f"{LONG} -vf setpts=PTS+9*trunc(N/7)+40 -fps_mode passthrough",
    "rgb.gif": "",
}


@pytest.mark.parametrize("name", [*VIDEOS, "turned.mp4"])
def test_a_video_keeps_its_frames_times_and_colours(data, tmp_path, name):
    source = make_video(data / name, VIDEOS.get(name, LONG), frames=20, fps="24000/1001")
    if name == "turned.mp4":
        # The matrix of the track's header, turned by a right angle.
        one, zero = (65536).to_bytes(4, "big"), bytes(4)
        head, _, rest = source.read_bytes().rpartition(one + zero * 3 + one)
        source.write_bytes(head + zero + one + zero + b"\xff\xff\0\0" + zero + rest)
    extension, content = packed(data, short_side=32, keyframe_interval=8, crf=8)[name]
    (result := tmp_path / f"result.{extension}").write_bytes(content)
    ((before,), old_times_s, _), ((after,), new_times_s, keyframes) = probed(source), probed(result)
    assert keyframes == [0, 8, 16]
    np.testing.assert_allclose(new_times_s, old_times_s, atol=1e-5)
    assert (before.pop("side_data_list", None) is None) == (name != "turned.mp4")
    if name != "rgb.gif":
        assert after | before == after
    size = (32, 48) if name == "turned.mp4" else (48, 32)
    expected = [np.asarray(Image.fromarray(each).resize(size)) for each in displayed(source)]
    frames = displayed(result)
    assert frames.shape == (20, size[1], size[0], 3)
    # Blocks average the subsampled colour's error away, and keep that of a wrong matrix or range.
    difference = frames.astype(float) - expected
    assert np.abs(difference.reshape(20, 4, size[1] // 4, -1, 3).mean((2, 3))).mean() < 2.5


def test_only_what_needs_it_is_encoded_again_and_always_alike(data, tmp_path):
    make_video(data / "short.mp4", f"{H264} -g 8", frames=12)
    make_video(data / "odd.mkv", "-c:v mpeg4 -g 99 -vf scale=33:21", frames=12)
    sound = ("-f", "lavfi", "-i", "sine=d=0.5")
    ffmpeg("-i", data / "short.mp4", *sound, *LONG.split(), data / "sound.mov")
    options = PackOptions(short_side=64, keyframe_interval=8, keep_audio=True)
    found = packed(data, **vars(options))
    assert found["short.mp4"] == ("mp4", (data / "short.mp4").read_bytes())
    assert fl.load_video(found["odd.mkv"][1], [11]).shape == (1, 3, 21, 33)
    (tmp_path / "sound.mp4").write_bytes(found["sound.mov"][1])
    assert [each["codec_type"] for each in probed(tmp_path / "sound.mp4")[0]] == ["video", "audio"]
    (again,) = pack(data, tmp_path / "again", options).shards
    assert again.read_bytes() == (tmp_path / "out" / again.name).read_bytes()


def test_a_missing_ffmpeg_is_no_fault_of_a_sample(data, monkeypatch):
    make_video(data / "a.mp4", frames=4)
    with monkeypatch.context() as patch, pytest.raises(fl.Error, match="needs the ffmpeg program"):
        patch.setenv("PATH", str(data))
        packed(data, short_side=32, skip_broken=True)
    assert list(packed(data, short_side=32)) == ["a.mp4"]


def test_damage_that_shows_only_while_encoding_is_a_broken_sample(data):
    content = bytearray(make_video(data / "a.mp4", LONG, frames=30).read_bytes())
    middle = content.index(b"moov") * 3 // 4
    content[middle : middle + 600] = bytes(range(200)) * 3
    (data / "a.mp4").write_bytes(content)
    with pytest.raises(fl.DecodeError, match=r"a\.mp4: ffmpeg cannot encode it"):
        packed(data, short_side=32)
