SCENARIOS += tests/cross/arm_stacks.sh tests/cross/cross.sh
EXTRA_DIST += tests/cross/arm_oracle.py tests/cross/arm_stacks.sh \
	tests/cross/cross.sh tests/cross/lib.sh tests/cross/targets.sh

clean-local: clean-cross-builds
.PHONY: clean-cross-builds
clean-cross-builds:
	rm -rf tests/cross/builds
