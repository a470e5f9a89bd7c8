"""What a wheel holds of other people's code, and the licences that go with it."""

import subprocess
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

_COMMON_LICENCES = Path("/usr/share/common-licenses")


@dataclass(frozen=True)
class Component:
    name: str
    licence: str
    use: str
    # The Debian package that owns this header has the text. `text_of` knows the others.
    header: str = ""
    # Its shared libraries in the wheel, by their names up to the first dot or dash.
    libraries: tuple[str, ...] = ()
    notice: str = ""

    @property
    def file_name(self) -> str:
        return f"{self.name}.txt"


COMPONENTS = (
    Component(
        "libjpeg-turbo",
        "IJG AND BSD-3-Clause AND Zlib",
        "Bundled",
        "jpeglib.h",
        ("libjpeg",),
        "This software is based in part on the work of the Independent JPEG Group.",
    ),
    Component("libpng", "libpng-2.0", "Bundled", "libpng16/png.h", ("libpng16",)),
    Component(
        "libwebp",
        "BSD-3-Clause",
        "Bundled",
        "webp/decode.h",
        ("libwebp", "libwebpdemux", "libsharpyuv"),
    ),
    Component("Highway", "Apache-2.0", "Bundled", "hwy/highway.h", ("libhwy",)),
    Component("simdjson", "Apache-2.0", "Bundled", "simdjson.h", ("libsimdjson",)),
    Component("expat", "MIT", "Compiled in", "expat.h"),
    Component("xxHash", "BSD-2-Clause", "Compiled in", "xxhash.h"),
    Component("nanobind", "BSD-3-Clause", "Compiled in"),
    Component("robin_map", "MIT", "Compiled in"),
    Component("zlib", "Zlib", "The system's", "zlib.h"),
    Component("libcurl", "curl", "The system's", "curl/curl.h"),
    Component(
        "FFmpeg",
        "LGPL-2.1-or-later",
        "The system's",
        notice="The video modules are compiled against FFmpeg's headers, and use the FFmpeg that "
        "is installed. The wheel holds none of its libraries.",
    ),
)


def _output(*command: str) -> str:
    return subprocess.check_output(command, text=True)


def _from_debian(header: str) -> str:
    multiarch = _output("g++", "-print-multiarch").strip()
    paths = [Path("/usr/include", folder, header) for folder in ("", multiarch)]
    path = next((each for each in paths if each.exists()), None)
    if path is None:
        raise SystemExit(f"No package has put {header} in /usr/include. Run `make tools`.")
    package = _output("dpkg-query", "--search", str(path)).partition(":")[0]
    version = _output("dpkg-query", "--show", "--showformat=${Version}", package)
    statement = Path("/usr/share/doc", package, "copyright")
    if not statement.exists():
        raise SystemExit(f"{statement} is missing. Let dpkg install it, and reinstall {package}.")
    return f"From the package {package} {version}:\n\n{statement.read_text()}"


def _from_nanobind(name: str) -> str:
    files = {each.name: each for each in metadata.files("nanobind") or ()}
    if name == "robin_map":
        # Its licence is the comment that opens its header.
        return files["robin_map.h"].read_text().partition("#ifndef")[0]
    return files["LICENSE"].read_text()


def text_of(component: Component) -> str:
    parts = [f"{component.name}: {component.licence}", component.notice]
    if component.header:
        parts.append(_from_debian(component.header))
    elif component.name != "FFmpeg":
        parts.append(_from_nanobind(component.name))
    # Debian's statements only point to these.
    if (common := _COMMON_LICENCES / component.licence.removesuffix("-or-later")).exists():
        parts.append(common.read_text())
    return "\n\n".join(filter(None, parts))
