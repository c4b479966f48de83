# make build   the release binary, target/release/cofferdam
# make demo    a tour against an example API on loopback
# make test    every test that needs only Rust
# make test-real   tests against real servers, which micromamba installs under target/
# make lint    rustfmt and clippy
# make fuzz    each fuzz target for FUZZ_SECONDS; needs a nightly toolchain and cargo-fuzz
# make bench   timings beside OpenTofu, then growth with size; `make bench ARGS=--help` lists the options

TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
WASM := wasm32-wasip2
GUEST_WORKSPACES := $(patsubst %/Cargo.toml,%,$(wildcard guest-providers/Cargo.toml tests/guests/Cargo.toml))
FUZZ_SECONDS := 120
BENCH := cargo run --release --locked -p cofferdam-bench -- \
  --cofferdam "$(TARGET_DIR)/release/cofferdam" --peers "$(TARGET_DIR)/bench"

.PHONY: build demo test test-real lint fuzz bench debug wasm-target

build: wasm-target
	cargo build --release --locked

demo: debug
	bash examples/demo.sh "$(TARGET_DIR)/debug"

test: debug
	COFFERDAM_BIN="$(TARGET_DIR)/debug/cofferdam" cargo test --workspace --locked
	cd guest-providers && cargo test --workspace --locked

test-real: debug
	COFFERDAM_BIN="$(TARGET_DIR)/debug/cofferdam" cargo test --workspace --locked --test real

lint: wasm-target
	cargo fmt --all --check
	for guests in $(GUEST_WORKSPACES); do \
	  (cd $$guests && cargo fmt --all --check && \
	    cargo clippy --workspace --locked --target $(WASM) -- -D warnings) || exit 1; \
	done
	cd guest-providers && cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy --workspace --test real --locked -- -D warnings
	cd fuzz && cargo fmt --check && cargo clippy --locked -- -D warnings

# The code under test has no `unsafe`, so a sanitizer would only slow it down.
fuzz:
	for target in $(basename $(notdir $(wildcard fuzz/fuzz_targets/*.rs))); do \
	  cargo +nightly fuzz run --sanitizer none --codegen-units 16 $$target -- \
	    -dict=fuzz/words/$$target.dict -max_total_time=$(FUZZ_SECONDS) -timeout=10 || exit 1; \
	done

bench: build
	cargo bench --locked -p cofferdam-gate --bench overhead
	$(BENCH) $(ARGS)
	$(if $(ARGS),,$(BENCH) --scaling)

# These flags select the same features as `cargo test --workspace`, so wasmtime is compiled only once.
debug: wasm-target
	cargo build --workspace --all-targets --locked

wasm-target:
	@rustup target list --installed | grep -qx $(WASM) || rustup target add $(WASM)
