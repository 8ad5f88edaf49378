#!/bin/bash
# Flat profiles: recording, data, reports, and agreement with perf.
# shellcheck source=../lib.sh
. "$OP_SOURCE/tests/bench/lib.sh"

one_run() {
	record ours oprofile_data operf -e cpu-clock:250000 -- "$MIXED" 4
	note lost "$(account 'lost by the kernel')"
	record perf perf.data "${PERF[@]}" record -e cpu-clock -c 250000 -- "$MIXED" 4
	record perf_z z.data "${PERF[@]}" record -z -o z.data -e cpu-clock -c 250000 -- "$MIXED" 4
	repeat reports
	report_memory ours_l opreport -l
	report_memory perf_l "${PERF[@]}" report --stdio
}

reports() {
	report ours_l opreport -l
	report perf_l "${PERF[@]}" report --stdio
	report ours_d opreport -d
	report ours_x opreport -X
}

# Both tools on the very same run. Prints the largest gap between their shares
# of a name, in standard errors of the difference.
largest_gap() {
	awk -F '\t' '
	{ count[FILENAME, $2] += $1; total[FILENAME] += $1; names[$2] }
	END {
		a = total["ours.tsv"]; b = total["perf.tsv"]
		for (name in names) {
			x = count["ours.tsv", name]; y = count["perf.tsv", name]
			p = (x + y) / (a + b)
			if (name == "" || p < 0.002)
				continue
			gap = (x / a - y / b) / sqrt(p * (1 - p) * (1 / a + 1 / b))
			if (gap * gap > worst * worst)
				worst = gap
		}
		print worst < 0 ? -worst : worst + 0
	}' ours.tsv perf.tsv
}

agreement() {
	quietly "${PERF[@]}" record -o perf.data -e cpu-clock -c 250007 -- \
		operf -e cpu-clock:249989 "$MIXED" 4
	opreport -n --merge=lib | awk '{ print $1 "\t" ($3 == "anon" ? "" : $3) }' >ours.tsv
	perf_rows dso | sed 's/\[kernel.kallsyms\]/kallsyms/; s/\t\[JIT\].*/\t/' >perf.tsv
	bound "image shares: largest gap, standard errors" "$(largest_gap)" '< 4'
	# The two choose differently among aliases, which C libraries are full of.
	opreport -nl -D none --merge=lib | awk '{ print $1 "\t" ($3 ~ /^(libc|ld-)/ || /\(no symbols\)|@0x/ ? "" : $4) }' >ours.tsv
	perf_rows dso,sym --no-demangle | awk -F '\t' '{ print $1 "\t" ($2 ~ /^(libc|ld-)/ || $3 ~ /^... 0x/ ? "" : substr($3, 5)) }' >perf.tsv
	bound "symbol shares: largest gap, standard errors" "$(largest_gap)" '< 4'
}

# The workload's samples, which leaves out those of operf itself.
perf_rows() {
	"${PERF[@]}" report --stdio -q -t $'\t' -F "sample,comm,$1" "${@:2}" 2>/dev/null |
		sed -E 's/ *\t */\t/g; s/^ +| +$//g' | awk -F '\t' 'NF && $2 != "operf"' | cut -f 1,3-
}

repeat one_run
record fast oprofile_data operf -e cpu-clock:50000 -- "$MIXED" 4

heading "Flat: mixed.sh 4 at cpu-clock:250000"
ratio "recorder CPU, s" ours.cpu perf.cpu 2
ratio "recorder memory, MB" ours.memory perf.memory
ratio "workload's wall time, s" ours.work_wall perf.work_wall
ratio "data, MB (perf record -z)" ours.data perf_z.data 2
ratio "opreport -l, s (perf report --stdio)" ours_l.time perf_l.time 8
ratio "opreport -l, MB" ours_l.memory perf_l.memory 2
bound "opreport -d, times -l" "$(calculate "$(median ours_d.time) / $(median ours_l.time)")" '<= 1.5'
bound "opreport -X, times -l" "$(calculate "$(median ours_x.time) / $(median ours_l.time)")" '<= 1.5'
bound "samples lost" "$(worst lost)" '== 0'
bound "samples lost at 20 kHz" "$(account 'lost by the kernel')" '== 0'
agreement
