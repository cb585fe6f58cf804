# Each target first installs what it lacks, through .ci/setup.

export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH)
TARGET := $(or $(CARGO_TARGET_DIR),target)
MGPIPE := $(TARGET)/release/mgpipe
I386 := $(TARGET)/i686-unknown-linux-gnu/release
ARM64 := $(TARGET)/aarch64-unknown-linux-gnu/release
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 600
# `cts` runs one case in this many.
EVERY ?= 1
CONTROL := driver/wire/transport/src/control
PRINT_MESSAGES := cargo run --quiet --manifest-path verification/schema/Cargo.toml --target-dir "$(TARGET)/schema" \
  -- $(CONTROL)/control.fbs
# Another GPU to play in `demo`, `conformance` and `test-profiles`. docs/testing.md lists them.
PROFILE :=
WITH_PROFILE := $(if $(PROFILE),"$(TARGET)/release/with-profile" $(PROFILE))

.PHONY: android fuzz build demo test lint bench conformance verify install uninstall deb test-serving verify-ring c-header messages \
  profiles test-profiles field cts c-library install-c

.PHONY: i386 arm64 deb-i386 deb-arm64 test-i386 test-arm64 test-wine test-recovery test-desktop

# Once there is a 32-bit library, it is kept as new as its server.
build: $(if $(wildcard $(I386)/libmgpipe_linux.so),i386)
	@.ci/setup build
	cargo build --release

i386:
	@.ci/setup i386
	platform-linux/packaging/cross i386 build --release --package mgpipe-linux

arm64:
	@.ci/setup arm64
	platform-linux/packaging/cross arm64 build --release

profiles: build
	cargo build --release --package mgpipe-profiles

demo: build $(if $(PROFILE),profiles)
	@.ci/setup demo
	verification/no-panics $(WITH_PROFILE) verification/demo "$(MGPIPE)" "$(TARGET)/demo.png"

test:
	@.ci/setup test
	cargo test --workspace

lint:
	@.ci/setup lint
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	.ci/lint-android
	.ci/lint-others

bench: build
	@.ci/setup bench
	$(CC) -O2 verification/bench/frames.c -o "$(TARGET)/frames" -lEGL -lGLESv2
	$(CC) -O2 verification/bench/shapes.c -o "$(TARGET)/shapes" -lEGL -lOpenGL
	verification/bench/compare "$(MGPIPE)" "$(TARGET)/frames" "$(TARGET)/shapes" --without virgl --chart "$(TARGET)/submit.svg"
	verification/bench/compare "$(MGPIPE)" "$(TARGET)/frames" --topologies spawn monolith tcp msd
	xvfb-run -a -s '-screen 0 1280x1024x24 -noreset' verification/bench/costs "$(MGPIPE)" "$(TARGET)/frames" --traces $(TRACES)
	xvfb-run -a -s '-screen 0 1280x1024x24 -noreset' verification/bench/readiness "$(MGPIPE)" "$(TARGET)/frames" "$(TARGET)/shapes" --traces $(TRACES)
	cargo build --release --package mgpipe-scenarios --bin loads
	verification/bench/growth "$(MGPIPE)" "$(TARGET)/release/loads"
	verification/bench/overhead "$(MGPIPE)"
	cargo run --release --package mgpipe-bench-ring
	cargo run --release --package mgpipe-magma --example latency

conformance: build $(if $(PROFILE),profiles)
	@.ci/setup conformance
	verification/conformance/check "$(MGPIPE)" --results "$(TARGET)/conformance/$(PROFILE)" $(PROFILE:%=--profile %)

cts: build
	@test -n "$(CTS)" || { echo "name a checkout of VK-GL-CTS: make cts CTS=FOLDER" >&2; exit 2; }
	@.ci/setup cts
	verification/cts/build "$(CTS)" "$(TARGET)/cts"
	verification/cts/check "$(MGPIPE)" "$(CTS)" "$(TARGET)/cts/bin/glcts" --every $(EVERY) --results "$(TARGET)/cts"

test-profiles: profiles
	@.ci/setup test demo conformance
	$(CC) -O2 verification/bench/frames.c -o "$(TARGET)/frames" -lEGL -lGLESv2
	verification/profiles/check "$(MGPIPE)" "$(TARGET)/frames" $(PROFILE)

field: build
	@.ci/setup field
	verification/field/check "$(MGPIPE)"

test-recovery: build
	@.ci/setup bench
	$(CC) -O2 verification/bench/frames.c -o "$(TARGET)/frames" -lEGL -lGLESv2
	xvfb-run -a -s '-screen 0 1280x1024x24 -noreset' verification/recovery/check "$(MGPIPE)" "$(TARGET)/frames" --traces $(TRACES)

test-desktop: build
	@.ci/setup desktop
	verification/desktop/check "$(MGPIPE)" "$(TARGET)/desktop"
	verification/desktop/benchmark "$(MGPIPE)"

test-i386: build i386
	@.ci/setup test field test-i386
	platform-linux/packaging/cross i386 build --release --package mgpipe-scenarios --bin scenarios
	verification/ports/check-i386 "$(MGPIPE)" "$(I386)/scenarios"

test-arm64: build arm64
	@.ci/setup test
	verification/ports/check-arm64 "$(MGPIPE)" "$(ARM64)/mgpipe"

test-wine: build
	@.ci/setup wine
	verification/ports/check-wine "$(MGPIPE)" "$(TARGET)/wine"

verify: verify-ring
	@.ci/setup test
	cargo build --workspace
	cargo test --package mgpipe-core --package mgpipe-architecture
	MGPIPE_WHOLE_SUITE=1 cargo test --package mgpipe-scenarios --test suite
	$(PRINT_MESSAGES) | diff -u $(CONTROL)/messages.rs -

# It builds only if nothing is built, so that `make && sudo make install` never runs cargo as root.
install: $(if $(wildcard $(MGPIPE)),,build)
	platform-linux/packaging/install "$(TARGET)/release" "$(PREFIX)" "$(DESTDIR)"

uninstall:
	platform-linux/packaging/install --remove "$(PREFIX)" "$(DESTDIR)"
	driver/wire/c/install --remove "$(PREFIX)" "$(DESTDIR)"

deb: build
	@.ci/setup deb
	platform-linux/packaging/deb "$(TARGET)/release" "$(TARGET)"

deb-i386: build i386
	@.ci/setup deb
	platform-linux/packaging/deb "$(TARGET)/release" "$(TARGET)" i386

deb-arm64: arm64
	@.ci/setup deb
	platform-linux/packaging/deb "$(ARM64)" "$(TARGET)" arm64

install-c: $(if $(wildcard $(TARGET)/release/libmgpipe_c.a),,c-library)
	driver/wire/c/install "$(TARGET)/release" "$(PREFIX)" "$(DESTDIR)"

c-library:
	@.ci/setup build
	cargo build --release --package mgpipe-c

test-serving: build
	@.ci/setup serving
	$(CC) -O2 verification/bench/frames.c -o "$(TARGET)/frames" -lEGL -lGLESv2
	verification/no-panics verification/serving "$(MGPIPE)" "$(TARGET)/frames"

# Without a fixed threshold, glibc keeps the largest buffer that a scribble has asked for, which looks like growth.
verify-ring:
	@.ci/setup verify
	cargo test --package mgpipe-ring --package mgpipe-loom
	MALLOC_MMAP_THRESHOLD_=131072 MGPIPE_HOSTILE_CONNECTIONS=10000 \
	  cargo test --package mgpipe-shell --test link rewriting -- --show-output
	verification/portability
	verification/vendoring

c-header:
	@.ci/setup verify
	cd driver/wire/c && cbindgen --output include/mgpipe.h

messages:
	@mkdir -p "$(TARGET)"
	$(PRINT_MESSAGES) > "$(TARGET)/messages.rs"
	mv "$(TARGET)/messages.rs" $(CONTROL)/messages.rs

fuzz:
	@.ci/setup fuzz
	fuzz/campaign $(FUZZ_SECONDS) $(FUZZ_TARGETS)

android:
	platform-android/build-jni-libs
