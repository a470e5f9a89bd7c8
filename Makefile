# Every target does its own set-up: system packages, the virtual environment and the build.
PYTHON ?= python3
VENV ?= .venv
JOBS ?= $(shell n=$$(nproc); echo $$((n < 8 ? n : 8)))
# From 22 on, clang-tidy skips the system headers, which makes it three times as fast.
LLVM ?= 22
# With CLANG=1 the C++ tests are built by Clang, in half of GCC's time. Ubuntu lacks its packages.
CLANG ?=
FUZZ ?= image
FUZZ_SECONDS ?= 300
# The ways of installing that check-release tries.
FROM ?= wheel sdist git

export PATH := $(abspath $(VENV))/bin:$(PATH)
# The path is spelled out, because make looks a bare command up on the PATH that it started with.
BIN := $(VENV)/bin

BUILD_PACKAGES := g++ pkg-config libjpeg-dev libpng-dev libwebp-dev libhwy-dev libxxhash-dev \
	libsimdjson-dev zlib1g-dev libavformat-dev libavcodec-dev libswscale-dev \
	libcurl4-openssl-dev libexpat1-dev python3-dev python3-venv
TEST_PACKAGES := libgtest-dev libjpeg-turbo-progs ffmpeg iproute2 openssl \
	$(if $(shell command -v node),,nodejs)
BROWSER_PACKAGE := chromium-headless-shell
LINT_PACKAGES := clang-format-$(LLVM) clang-tidy-$(LLVM) libgtest-dev
CLANG_PACKAGES := clang-$(LLVM) libclang-rt-$(LLVM)-dev
CORE_PACKAGES := $(TEST_PACKAGES) $(if $(CLANG),$(CLANG_PACKAGES))
# Clang warns of what the standard library of GCC 12 calls within itself.
CLANG_OPTIONS := -DCMAKE_CXX_COMPILER=clang++-$(LLVM) -DCMAKE_CXX_FLAGS=-Wno-deprecated-declarations
NATIVE_FILES := $(shell find src cmake -type f) CMakeLists.txt pyproject.toml
CXX_FILES := $(shell find src tests benchmarks -name '*.cpp' -o -name '*.h')
# Folders, but for the kernels: Highway includes each of their files again for every target.
SINGLE_FILES := $(wildcard src/kernels/*.cpp benchmarks/*.cpp)
TIDY_UNITS := $(sort $(dir $(filter-out $(SINGLE_FILES),$(filter %.cpp,$(CXX_FILES))))) $(SINGLE_FILES)
INSTALL := $(BIN)/pip install --quiet --no-build-isolation -Cbuild-dir=build/python --editable

.PHONY: build demo tools packages servers dev build-core test test-core test-python test-ffmpeg \
	test-gpu lint lint-core lint-python format bench bench-video bench-peers bench-pack fuzz
.PHONY: wheel check-release case-open-clip case-video
.PHONY: test-torch test-oldest soak bench-scale
.NOTPARALLEL:

build: $(VENV)/.built

demo: build
	$(BIN)/feedline demo $(if $(DATA),--data "$(DATA)")

test: test-core test-python

# The steps of the set-up. After `tools`, the others can run side by side.
tools: $(VENV)/.tools

packages:
	scripts/system-packages $(CORE_PACKAGES) $(BROWSER_PACKAGE) $(LINT_PACKAGES)

servers:
	scripts/test-servers

dev: $(VENV)/.dev

build-core: tools
	scripts/system-packages $(CORE_PACKAGES)
	$(BIN)/cmake -S . -B build/core -G Ninja --log-level=WARNING -DFEEDLINE_TESTS=ON \
		-DFEEDLINE_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 \
		$(if $(CLANG),$(CLANG_OPTIONS))
	$(BIN)/cmake --build build/core --parallel $(JOBS) -- --quiet

test-core: build-core
	$(BIN)/ctest --test-dir build/core --output-on-failure --parallel 2 --timeout 300

test-python: $(VENV)/.dev
	scripts/system-packages $(TEST_PACKAGES)
	@scripts/system-packages $(BROWSER_PACKAGE) || \
		echo "Ubuntu has no such package. The report's tests use the chromium on PATH, or skip."
	@scripts/test-servers || echo "The storage tests that need it will skip."
	$(BIN)/pytest --quiet --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder

# The video tests on another FFmpeg, with its own program as the oracle.
test-ffmpeg: $(VENV)/.dev
	@test -x "$(FFMPEG)/bin/ffmpeg" || { echo "Name its prefix: make test-ffmpeg FFMPEG=DIR"; exit 2; }
	rm -rf build/ffmpeg
	PKG_CONFIG_PATH="$(abspath $(FFMPEG))/lib/pkgconfig" $(BIN)/cmake -S . -B build/ffmpeg -G Ninja \
		--log-level=WARNING -DFEEDLINE_VIDEO=ON
	$(BIN)/cmake --build build/ffmpeg --target feedline_ffmpeg
	FEEDLINE_FFMPEG_MODULE="$(abspath build/ffmpeg/tests/core/libfeedline_ffmpeg.so)" \
		PATH="$(abspath $(FFMPEG))/bin:$$PATH" $(BIN)/pytest --quiet --numprocesses $(JOBS) \
		tests/video tests/loader/test_load_video.py tests/loader/test_video_field.py

# What touches torch's internals or imports beside it, in an environment with that torch. WITH has
# further requirements, and TESTS other tests.
TESTS ?= tests/test_import_orders.py tests/accelerate tests/hooks tests/loader tests/settings \
	tests/pack tests/storage tests/study/comparison
test-torch: $(VENV)/.built
	@test -n "$(TORCH)" || { echo "Name a release: make test-torch TORCH=2.16.0"; exit 2; }
	scripts/system-packages $(TEST_PACKAGES)
	@scripts/test-servers || echo "The storage tests that need it will skip."
	scripts/torch-environment $(VENV) build/torch-$(TORCH) $(WITH) torch==$(TORCH) \
		torchvision$(if $(TORCHVISION),==$(TORCHVISION))
	build/torch-$(TORCH)/bin/python -m pytest --quiet --numprocesses $(JOBS) --dist loadfile $(TESTS)

# On AVX-512, torchvision 0.20 resizes bytes as floats, which would leave the native clips untested.
test-oldest:
	ATEN_CPU_CAPABILITY=avx2 $(MAKE) test-torch TORCH=2.5.1 TORCHVISION=0.20.1 \
		WITH="--oldest torchcodec==0.1.1 'transformers<5'"

# The tests that need a CUDA GPU, and then the benchmark of transfer and placement.
test-gpu: $(VENV)/.dev
	@test -d "$(DATA)" || { echo "Name class folders of JPEGs: make test-gpu DATA=photos"; exit 2; }
	@$(BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("There is no CUDA GPU.")'
	scripts/system-packages $(TEST_PACKAGES)
	$(BIN)/pytest --quiet -m gpu
	$(BIN)/python benchmarks/device.py "$(DATA)"

lint: lint-python lint-core

lint-python: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lint-core: tools
	scripts/system-packages $(LINT_PACKAGES)
	@clang-format-$(LLVM) --dry-run --Werror $(CXX_FILES)
	@printf '%s\n' $(TIDY_UNITS) | xargs -P $(JOBS) -n 1 scripts/tidy clang-tidy-$(LLVM)

# Also regenerates the type stub of the native module, and the schema of summary.json.
format: $(VENV)/.dev
	scripts/system-packages clang-format-$(LLVM)
	$(BIN)/python -m nanobind.stubgen -q -m feedline._core -o python/feedline/_core.pyi
	sed -i 's/os.PathLike/os.PathLike[str]/g' python/feedline/_core.pyi
	$(BIN)/python scripts/schema.py
	$(BIN)/ruff check --quiet --fix-only
	$(BIN)/ruff format
	@clang-format-$(LLVM) -i $(CXX_FILES)

bench: $(VENV)/.dev
	@test -d "$(DATA)" || { echo "Name class folders of JPEGs: make bench DATA=photos"; exit 2; }
	$(BIN)/python benchmarks/loader.py "$(DATA)"
	$(BIN)/python benchmarks/resume.py "$(DATA)"
	$(BIN)/python benchmarks/shuffle.py
	$(BIN)/python benchmarks/index.py build/index-benchmark
	scripts/test-servers
	scripts/system-packages curl
	$(BIN)/python benchmarks/storage.py "$(DATA)"
	$(BIN)/python benchmarks/scan.py "$(DATA)"
	$(BIN)/python benchmarks/capacity.py "$(DATA)"
	$(BIN)/python benchmarks/load_image.py "$(DATA)"
	$(BIN)/python benchmarks/fast_error.py "$(DATA)"
	$(BIN)/python benchmarks/run.py "$(DATA)"
	$(BIN)/python benchmarks/overhead.py "$(DATA)"
	$(BIN)/python benchmarks/compatibility.py "$(DATA)" $(if $(CLIPS),"$(CLIPS)")
	$(BIN)/python benchmarks/analysis.py "$(DATA)"
	$(BIN)/python benchmarks/planted.py --repeats 3
	$(BIN)/python benchmarks/experiments.py "$(DATA)"
	$(BIN)/python benchmarks/capacity.py "$(DATA)"
	$(BIN)/python benchmarks/rollout.py "$$(mktemp -d)" --photos "$(DATA)"

bench-video: $(VENV)/.dev
	@test -n "$(DATA)" || { echo "Name folders of videos: make bench-video DATA='a b'"; exit 2; }
	$(BIN)/python benchmarks/load_video.py $(DATA)
	$(BIN)/python benchmarks/several_clips.py $(DATA)
	$(BIN)/python benchmarks/fast_video_error.py $(DATA)
	$(BIN)/python benchmarks/run_video.py $(DATA)
	$(BIN)/python benchmarks/video_loader.py $(DATA)
	$(BIN)/python benchmarks/video_memory.py

bench-peers: $(VENV)/.dev
	@test -d "$(DATA)" || { echo "Name JPEGs and videos: make bench-peers DATA=photos VIDEOS='a b'"; exit 2; }
	PYTHONPATH=. $(BIN)/python benchmarks/peer_table.py "$(DATA)" $(if $(VIDEOS),--videos $(VIDEOS)) $(OPTIONS)

bench-pack: $(VENV)/.dev
	@test -d "$(DATA)" || { echo "Name a folder of large videos: make bench-pack DATA=clips"; exit 2; }
	$(BIN)/python benchmarks/pack_video.py "$(DATA)"
	$(BIN)/python benchmarks/pack_video.py "$(DATA)" --cost

bench-scale: $(VENV)/.dev
	$(BIN)/python benchmarks/scale.py

soak: $(VENV)/.dev
	scripts/system-packages ffmpeg
	scripts/test-servers
	$(BIN)/python benchmarks/soak.py

# The studies of docs/case-studies. Each installs its job under build/cases, and keeps its runs there.
case-open-clip case-video: case-%: $(VENV)/.dev
	@test -n "$(DATA)" || { echo "Name the folders of photos or videos: make $@ DATA=DIR"; exit 2; }
	scripts/system-packages $(BROWSER_PACKAGE)
	$(BIN)/python -m case_studies $* $(DATA) $(OPTIONS)

# FUZZ is image, video, manifest, tar, header (the scan's reading of an image) or url, which stands
# for URLs, HTTP headers, listings and sidecars.
# DATA, if given, is a folder of small files to start from.
fuzz: $(VENV)/.tools
	@case "$(FUZZ)" in image|video|manifest|tar|header|url) ;; \
		*) echo "FUZZ is image, video, manifest, tar, header or url"; exit 2;; esac
	scripts/system-packages $(CLANG_PACKAGES) libgtest-dev
	$(BIN)/cmake -S . -B build/fuzz -G Ninja -DFEEDLINE_TESTS=ON -DFEEDLINE_SANITIZE=ON \
		-DCMAKE_CXX_COMPILER=clang++-$(LLVM) -DCMAKE_CXX_FLAGS=-fsanitize=fuzzer-no-link
	$(BIN)/cmake --build build/fuzz --parallel $(JOBS) --target fuzz
	mkdir -p build/fuzz/corpus/$(FUZZ)
	FUZZ=$(FUZZ) build/fuzz/tests/core/fuzz -max_total_time=$(FUZZ_SECONDS) -max_len=8192 \
		-timeout=10 -artifact_prefix=build/fuzz/ build/fuzz/corpus/$(FUZZ) $(if $(DATA),"$(DATA)")

wheel: $(VENV)/.release
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BIN)/python scripts/release/make_wheel.py

check-release: $(VENV)/.release $(if $(filter wheel sdist,$(FROM)),wheel)
	scripts/system-packages ffmpeg
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BIN)/python scripts/release/check_release.py $(FROM)

$(VENV)/.release: $(VENV)/.tools
	$(BIN)/pip install --quiet auditwheel build mypy patchelf
	touch $@

$(VENV)/.tools:
	scripts/system-packages $(BUILD_PACKAGES)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip uv scikit-build-core nanobind cmake ninja
	touch $@

$(VENV)/.built: $(VENV)/.tools $(NATIVE_FILES)
	@echo "Building Feedline. The first time, this also downloads PyTorch."
	@$(BIN)/python scripts/dependencies.py || true
	$(INSTALL) .
	touch $@

$(VENV)/.dev: $(VENV)/.built
	$(BIN)/python scripts/dependencies.py dev || $(INSTALL) '.[dev]'
	touch $@
