# Each target first installs what it lacks, through .ci/setup.

export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH)
TARGET := $(or $(CARGO_TARGET_DIR),target)
MGPIPE := $(TARGET)/release/mgpipe

.PHONY: build demo test lint bench

build:
	@.ci/setup build
	cargo build --release

demo: build
	@.ci/setup demo
	verification/demo "$(MGPIPE)" "$(TARGET)/demo.png"

test:
	@.ci/setup test
	cargo test --workspace

lint:
	@.ci/setup lint
	cargo fmt --all --check
	cargo clippy --workspace --all-targets -- -D warnings
	.ci/lint-others

bench: build
	@.ci/setup bench
	$(CC) -O2 verification/bench/frames.c -o "$(TARGET)/frames" -lEGL -lGLESv2
	verification/bench/compare "$(MGPIPE)" "$(TARGET)/frames"
	cargo run --release --package mgpipe-bench-ring
