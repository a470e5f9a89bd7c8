import os
import shutil

import pytest
from torchvision.datasets import ImageFolder

import feedline
from cells import rows, types, write
from feedline import _core
from feedline.loader.sources.folder import folder


def make(root, *names):
    for name in names:
        write(root / os.fsdecode(name), os.fsencode(name))
    return root


def keys(source):
    return [os.fsdecode(key) for (key,) in rows(source, "__key__")]


def test_classes_labels_and_order_are_those_of_image_folder(tmp_path):
    root = make(
        tmp_path / "data",
        *["b/2.jpg", "b/10.JPEG", "b/Z.png", "b/notes.txt", "B/1.webp", "a b/é.jpg", "猫/1.jpg"],
        *["b/x/1.jpg", "b/x y/1.jpg", "b/x/z/1.jpg", "b/x-y/1.jpg", "b/x0/1.jpg", "b/d.jpg/1.jpg"],
        *[b"b/\xe9.jpg", b"b/\xff.jpg", "b/猫.jpg", "b/\uff21.jpg", "b/😀.jpg", b"\x80/1.jpg"],
    )
    (root / "linked").symlink_to(make(tmp_path / "elsewhere", "1.jpg"))
    (root / "b/alias.jpg").symlink_to(root / "b/2.jpg")
    source, expected = folder(root), ImageFolder(root)
    assert source.classes == expected.classes
    assert source.identity.parts == len(expected.classes)
    found = [(os.fsdecode(path), int(label)) for path, label in rows(source, "file", "label")]
    assert found == expected.samples
    assert keys(source) == [os.path.relpath(path, root) for path, _ in found]
    assert rows(source, "file", media=["file"])[0] == (b"B/1.webp",)
    assert types(source, "file", "label", "__key__") == ["STRING", "JSON", "STRING"]
    assert source.native().describe(0) == str(root / "B/1.webp")


def test_a_flat_folder_has_the_label_zero_and_skips_what_is_hidden(tmp_path):
    make(tmp_path, "b.MP4", "a.jpg", "._a.jpg", ".git/1.jpg", "__MACOSX/a.jpg", "docs/a.txt")
    source = folder(tmp_path)
    assert rows(source, "__key__", "label") == [(b"a.jpg", b"0"), (b"b.MP4", b"0")]
    assert source.classes == []
    assert keys(folder(tmp_path, extensions=["mp4"])) == ["b.MP4"]


def test_links_that_loop_are_followed_once(tmp_path):
    make(tmp_path, "a/1.jpg", "a/deep/2.jpg")
    (tmp_path / "a/deep/up").symlink_to(tmp_path / "a")
    (tmp_path / "a/top").symlink_to(tmp_path)
    (tmp_path / "a/itself").symlink_to(tmp_path / "a/itself")
    (tmp_path / "again").symlink_to(tmp_path)
    source = folder(tmp_path)
    assert (keys(source), source.classes) == (["a/1.jpg", "a/deep/2.jpg"], ["a"])


def test_a_web_of_links_is_refused(tmp_path):
    for one in range(8):
        make(tmp_path, f"a/{one}/1.jpg")
        for other in range(8):
            (tmp_path / f"a/{one}/to {other}").symlink_to(f"../{other}")
    with pytest.raises(feedline.Error, match="Remove the links"):
        folder(tmp_path)


def test_what_shifts_labels_or_drops_files_gets_a_warning(tmp_path):
    make(tmp_path, "annotations/a.json", "cats/1.jpg", "loose.jpg")
    with pytest.warns(UserWarning) as caught:
        source = folder(tmp_path)
    assert "directly in it (1)" in str(caught[0].message)
    assert "take a label each: 'annotations'" in str(caught[1].message)
    assert caught[0].filename == __file__
    assert rows(source, "label") == [(b"1",)]


def test_unusable_folders_and_columns_are_named(tmp_path):
    with pytest.raises(feedline.Error, match="holds no files"):
        folder(tmp_path)
    with pytest.raises(feedline.StorageError, match=r"absent.*No such file"):
        folder(tmp_path / "absent")
    make(tmp_path, "a/1.npy")
    with pytest.raises(feedline.Error, match=r"such as 'a/1\.npy'"):
        folder(tmp_path)
    with pytest.raises(feedline.StorageError, match="is a file"):
        folder(tmp_path / "a/1.npy")
    source = folder(tmp_path, extensions=".NPY")
    with pytest.raises(_core.BadData, match=r"no column 'jpg'\. It has 'file', 'label'"):
        rows(source, "jpg")
    with pytest.raises(_core.BadData, match="holds no media"):
        rows(source, "label", media=["label"])


def test_a_broken_link_or_a_pipe_fails_as_its_sample(tmp_path):
    (tmp_path / "a.jpg").symlink_to("absent")
    os.mkfifo(tmp_path / "b.jpg")
    reader = folder(tmp_path).native().select([("file", True)])
    for sample, cause in enumerate(["a.jpg: No such file", "b.jpg: Not a regular file"]):
        with pytest.raises(_core.StorageError, match=cause):
            reader.read(sample)


def test_the_identity_follows_the_samples_and_not_their_place(tmp_path):
    one = make(tmp_path / "one", "a/1.jpg", "a/deep/2.jpg", "b/3.jpg")
    other = shutil.copytree(one, tmp_path / "other")
    assert folder(one).identity == folder(other).identity
    (other / "a/deep/2.jpg").rename(other / "a/deep/4.jpg")
    assert keys(folder(other))[1] == "a/deep/4.jpg"
    assert folder(one).identity.digest != folder(other).identity.digest
