# shellcheck shell=bash
# Shared by the scenarios of the resolver.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"
PATH=$OP_BUILD/tests/tools:$PATH

# make_program FILE FLAG...: `hot` is static, and follows an exported function.
make_program() {
	need_command gcc
	cat >program.c <<-'END'
		int exported(int x) { return x + 1; }
		__asm__(".globl marker\nmarker:");
		static int hot(int x) { return x * SEED; }
		int main(int argc, char **argv) { return hot(exported(argc)); }
	END
	gcc -DSEED="${SEED:-3}" -g -rdynamic program.c -o "$@"
}

# address_of FILE SYMBOL [PLUS]
address_of() {
	local found
	found=$(nm "$1" | awk -v name="$2" '$3 == name { print $1; exit }')
	printf '%x\n' $((0x$found + ${3:-0}))
}

# expect_hot NAME LINE [OPTION...] BUILD PATH: what `hot` of ./full resolves to.
# The NAME "@" stands for one that is made of an address.
expect_hot() {
	address_of full hot | resolve -l "${@:3}" >stdout 2>stderr
	expect_equal "$(sed 's/\t.*:/ /; s/.*@0x[0-9a-f]*/@/' stdout)" "$1 $2"
}
