EXTRA_DIST += tests/cross/lib.sh tests/cross/targets.sh

clean-local:
	rm -rf tests/cross/builds
