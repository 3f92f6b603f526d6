# A thin front for Meson. `make help` lists the targets.
PYTHON := "$(CURDIR)/.deps/venv/bin/python"
SETUP := meson setup -Dpython=$(PYTHON)
CHECKED := -Dwerror=true -Dbuildtype=debugoptimized -Doptimization=1 -Dc_args=-g1
FUZZ_SECONDS ?= 60
PREFIX ?= /usr/local

.PHONY: all gui demo model install uninstall deb portable wheel test test-colmap test-package bench lint \
    format asan tsan fuzz clean help setup setup-demo setup-gui setup-test
.NOTPARALLEL:

all: ## Build build/gnomon and the libraries, and list what is missing; installs nothing
	@{ [ -e build/build.ninja ] || $(SETUP) build $(if $(CI),-Dwerror=true); } && ninja -C build; \
	    code=$$?; tools/setup --list $$code build; exit $$code

setup: ## Install the packages that the build needs, and fetch ONNX Runtime and LibRaw
	@tools/setup build

gui: setup-gui all ## Set up and build with the window, which needs GTK 4

demo: setup-demo all ## Run the main job on a generated walk, or on VIDEO=file
	@tools/demo "$$VIDEO"

model: setup all ## Download the model that finds people (AGPL-3.0), or take MODEL=URL or a file
	@build/gnomon model $${MODEL:+"$$MODEL"}

# Under sudo, a build that exists is installed as it is, so that root leaves no files in it.
INSTALLED := $(if $(and $(SUDO_USER),$(wildcard build/gnomon)),,$(if $(filter no,$(WINDOW)),setup all,gui))
install: $(INSTALLED) ## Install under PREFIX (and DESTDIR); WINDOW=no does not get GTK for it
	@DESTDIR="$(DESTDIR)" tools/install "$(PREFIX)"

uninstall: ## Remove what was installed under PREFIX (and DESTDIR)
	@DESTDIR="$(DESTDIR)" tools/install --remove "$(PREFIX)"

deb: gui ## Pack build-deb/gnomon_*.deb
	@tools/deb

portable: setup all ## Pack build-portable/gnomon-*.tar.gz, which runs where none of our packages are
	@tools/portable

wheel: ## Pack build-wheel/gnomon-*.whl, for pip: the Python package and the command
	@tools/wheel

test: setup-test all ## Install what is missing, and run the tests
	meson test -C build --print-errorlogs

test-colmap: setup-test all ## Reconstruct generated and real footage with COLMAP (minutes)
	PATH="$$(tools/get-colmap):$$PATH" $(PYTHON) -m pytest -s tests/colmap

test-package: setup-test deb portable wheel ## Try the packages, a clone and a subproject (minutes)
	$(PYTHON) -m pytest tests/install

bench: setup-test all ## Time everything beside its peers, or BENCHES='stats raw/batch ...'
	@tools/bench $(BENCHES)

lint: setup-test all ## Check format and static analysis
	@tools/lint

format: ## Format the C and Python sources
	@tools/lint --fix

asan: setup-test build-asan/build.ninja ## Run the tests under ASan and UBSan
	@ninja -C build-asan
	meson test -C build-asan --print-errorlogs $(TESTS)

tsan: setup-test build-tsan/build.ninja ## Run the threaded tests under TSan
	@ninja -C build-tsan
	meson test -C build-tsan --print-errorlogs --suite threads $(TESTS)

fuzz: setup-test build-fuzz/build.ninja ## Run each fuzzer (or FUZZERS=...) for FUZZ_SECONDS
	@tools/fuzz $(FUZZ_SECONDS) $(FUZZERS)

clean: ## Remove the build folders
	rm -rf build build-*

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14

setup-demo:
	@tools/setup build demo

setup-gui:
	@tools/setup build gui

setup-test:
	@tools/setup build demo test

build-asan/build.ninja:
	$(SETUP) build-asan $(CHECKED) -Db_sanitize=address,undefined

build-tsan/build.ninja:
	$(SETUP) build-tsan $(CHECKED) -Db_sanitize=thread

build-fuzz/build.ninja:
	CC=clang CXX=clang++ $(SETUP) build-fuzz -Dlibfuzzer=true -Dbuildtype=debugoptimized \
	    -Db_sanitize=address,undefined -Dc_args=-fsanitize=fuzzer-no-link
