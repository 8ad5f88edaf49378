EXTRA_DIST += tests/cross/lib.sh tests/cross/targets.sh

clean-local: clean-cross-builds
.PHONY: clean-cross-builds
clean-cross-builds:
	rm -rf tests/cross/builds
