#!/bin/bash
# Run every case with opscope and with perf, and print the manual's table.
set -euo pipefail

# outcomes TOOL: lines of a case's name and its outcome, in order of number.
outcomes() {
	local script
	for script in $PITFALLS; do
		TOOL=$1 bash "$OP_SOURCE/$script"
	done | awk '
		/^ok .* # SKIP/ { print $4, "not run"; next }
		/^ok/ { print $4, "right" }
		/^not ok/ { print $5, "**wrong**" }' |
		sed -n 's/^case_//p' | sort | sed 's/ /\t/'
}

echo "| Case | opscope | $(perf --version | cut -d ' ' -f 1,3) |"
echo '|---|---|---|'
paste <(outcomes opscope) <(outcomes perf) | awk -F '\t' '
	{
		name = substr($1, 4)
		gsub(/_/, " ", name)
		printf "| %d. %s | %s | %s |\n", substr($1, 1, 2), name, $2, $4
		ours += $2 == "right"
		theirs += $4 == "right"
	}
	END { printf "| Right, of %d | %d | %d |\n", NR, ours, theirs }'
