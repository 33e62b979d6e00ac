.PHONY: run test build package bench hot-code ui lint system-packages test-packages
.NOTPARALLEL:
.DELETE_ON_ERROR:

# Another ACP agent to test against. It runs where there is no network but loopback.
OPENCODE = target/opencode/node_modules/.bin/opencode

## Builds the app and opens its window.
run: build
	target/release/weft-desktop

## Leaves target/release/weft and target/release/weft-desktop.
build: system-packages ui
	cargo build --release --workspace --bin weft --bin weft-desktop

## Every check and every test, those of the real window included.
test: test-packages lint $(OPENCODE)
	npm run --silent test
	cargo build --workspace --bins
	cargo it
	WEFT_TEST_OPENCODE=$(abspath $(OPENCODE)) bwrap --dev-bind / / --unshare-net cargo it --offline -- --ignored opencode

lint: system-packages ui
	cargo fmt --all --check
	npm run --silent lint
	npm run --silent types
	cargo lint

## Generates the protocol's types and builds ui/dist, which a debug weft-desktop reads from disk.
ui: system-packages ui/dist/index.html

# Only when something has changed, since a release weft-desktop embeds it and would be built again.
ui/dist/index.html: node_modules/.package-lock.json ui/src/protocol.ts ui/index.html ui/vite.config.js $(shell find ui/src)
	npm run --silent build

ui/src/protocol.ts: Cargo.lock $(shell find src-tauri/crates/protocol)
	cargo bin weft-typescript
	target/debug/weft-typescript > $@

## Leaves an installer under target/release/bundle.
package: build
	packaging/bundle release

bench: test-packages build
	cargo build --release --workspace --bins --example empty-window
	for bench in $(basename $(notdir $(wildcard tests/src/bin/bench-*))); do target/release/$$bench || exit; done
	cargo bin weft && cargo it -- --ignored store::

## Lists anew the functions that `weft run` executes, for the linker. Needs valgrind.
hot-code: build
	cargo build --release --workspace --bin weft --bin hot-code --config profile.release.package.weft-cli.strip=false
	target/release/hot-code

system-packages:
	@packaging/prerequisites build

test-packages:
	@packaging/prerequisites test

$(OPENCODE):
	npm install --silent --prefix target/opencode opencode-ai@1.19.5

node_modules/.package-lock.json: package-lock.json
	npm ci
