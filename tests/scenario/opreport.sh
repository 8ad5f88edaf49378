#!/bin/bash
# opreport's options and formats, on sessions whose counts are known.
# shellcheck source=recording.sh
. "$OP_SOURCE/tests/scenario/recording.sh"

two_programs() {
	session current <<-EOF
		cycles - - 50 50 /bin/a /bin/a:work
		cycles - - 20 20 /bin/a /lib/c:copy
		cycles - - 10 10 /bin/a kallsyms:fault
		cycles - - 15 15 /bin/b /lib/c:copy
		cycles - - 5 5 /bin/b /bin/b:f(int,long)
	EOF
}

recursion() {
	session current stacks <<-EOF
		cycles - - 6 6 /p /p:main /p:walk /p:walk /p:walk /p:leaf
		cycles - - 2 2 /p /p:main /p:walk /p:walk
		cycles - - 1 1 /p /p:main /p:leaf kallsyms:fault
		cycles - - 1 1 /p ... /p:walk /p:leaf
	EOF
}

test_summary_nests_images_under_applications() {
	two_programs
	expect_rows -n <<-EOF
	       80 80.0000 a
	$(printf '\t') 50 62.5000 a
	$(printf '\t') 20 25.0000 c
	$(printf '\t') 10 12.5000 kallsyms
	       20 20.0000 b
	$(printf '\t') 15 75.0000 c
	$(printf '\t') 5 25.0000 b
	EOF
	expect_rows -nf --merge=lib -t 10 -r <<-EOF
	       10 10.0000 kallsyms
	       35 35.0000 /lib/c
	       50 50.0000 /bin/a
	EOF
	expect_rows -n --merge=lib --sort=image <<-EOF
	       50 50.0000 a
	        5 5.0000 b
	       35 35.0000 c
	       10 10.0000 kallsyms
	EOF
	expect_clean opreport -% -t 16
	expect_match $'^\t +20 20.0000 c$' stdout
	expect_no_match ' 15 ' stdout
}

test_symbols_sort_and_accumulate() {
	two_programs
	expect_rows -l --sort=image,symbol -a <<-EOF
		samples cum. samples % cum. % image name app name symbol name
		50 50 50.0000 50.0000 a a work
		5 55 5.0000 55.0000 b b f(int,long)
		20 75 20.0000 75.0000 c a copy
		15 90 15.0000 90.0000 c b copy
		10 100 10.0000 100.000 kallsyms a fault
	EOF
	expect_rows -lnx <<-EOF
		50 90.9091 a work
		5 9.0909 b f(int,long)
	EOF
}

test_symbol_lists_take_cxx_names_and_globs() {
	two_programs
	expect_rows -n -m lib -i 'f(int,long),co*' <<-EOF
		35 87.5000 c copy
		5 12.5000 b f(int,long)
	EOF
	expect_rows -n -m lib -e 'f(int\,long),copy' -t 20 <<-EOF
		50 83.3333 a work
	EOF
	expect_rows -n -i absent </dev/null
}

total() {
	opreport -nl "$@" | awk '{ n += $1 } END { printf "%.0f", n }'
}

test_specification_selects_images() {
	two_programs
	expect_equal "$(total image:/bin/a)" 80
	expect_equal "$(total lib-image:/lib/c)" 35
	expect_equal "$(total image:/bin/b lib-image:'/lib/*')" 15
	expect_equal "$(total '*/c' /bin/b)" 40
	expect_equal "$(total b)" 20
	expect_equal "$(total image-exclude:/lib/c,kallsyms)" 55
	expect_equal "$(total image:/bin/a IMAGE:/bin/b)" 20
	expect_equal "$(total cpu:all event:CYCLES unit-mask:0x0)" 100
	expect_error 'match the profile spec' opreport image:/bin/none
	expect_error 'recorded with that separation' opreport cpu:0
	expect_error 'takes numbers' opreport tid:x
	expect_error 'has no value' opreport image:
	expect_error '"imag:a" starts with no known tag' opreport imag:a
	expect_error 'Braces need blanks' opreport '{session:a}' '{session:b}'
}

test_specification_sums_sessions() {
	two_programs
	session other <<<'cycles - - 7 7 /bin/a /bin/a:work'
	session other <<<'cycles - - 4294967296 4294967296 /bin/a /bin/a:work'
	expect_equal "$(total session:current,other,other -i work)" 4294967353
	expect_equal "$(total session:current,other session-exclude:other)" 100
	expect_equal "$(total session:./oprofile_data/samples/current)" 100
	expect_equal "$(total session:current,current/,./oprofile_data/samples/current)" 100
	expect_equal "$(total session:current,other/ session-exclude:"$PWD/oprofile_data/samples/other")" 100
	expect_error 'from: current,other' opreport session:absent
}

test_shares_follow_the_weight() {
	session current <<-EOF
		cycles - - 90 100 /p /p:often
		cycles - - 10 300 /p /p:heavy
	EOF
	expect_rows -ln <<-EOF
		10 75.0000 heavy
		90 25.0000 often
	EOF
}

test_events_threads_and_cpus_vary_at_once() {
	session current <<-EOF
		cycles 10 0 3 3 /p /p:f
		cycles 10 1 1 1 /p /p:g
		cycles 11 1 4 4 /p /p:g
		faults 20 1 2 2 /p /p:f
	EOF
	expect_rows -l event:cycles <<-EOF
		Processes with a thread ID of 10 on CPU 0
		Processes with a thread ID of 10 on CPU 1
		Processes with a thread ID of 11 on CPU 1
		samples % samples % samples % symbol name
		3 100.000 0 0 0 0 f
		0 0 1 100.000 4 100.000 g
	EOF
	expect_rows -ln --merge=tgid,cpu <<-EOF
		5 62.5000 0 0 g
		3 37.5000 2 100.000 f
	EOF
	expect_rows -ln tgid:10 cpu:1 -m tid <<<'5 100.000 g'
	echo kept >out.folded
	expect_error 'event:NAME' opreport -o out.folded
	expect_equal "$(cat out.folded)" kept
	expect_rows --format=folded event:faults <<<'p;f 2'
}

test_differential_pairs_two_builds() {
	session previous <<-EOF
		cycles - - 50 50 /old/p /old/p:same
		cycles - - 40 40 /old/p /old/p:less
		cycles - - 10 10 /old/p /old/p:gone
	EOF
	session current <<-EOF
		cycles - - 100 100 /new/q /new/q:same
		cycles - - 20 20 /new/q /new/q:less
		cycles - - 80 80 /new/q /new/q:new
	EOF
	expect_rows -l '{' session:previous '}' '{}' <<-EOF
		samples % diff % symbol name
		100 50.0000 +0 same
		80 40.0000 +++ new
		20 10.0000 -75.0000 less
		0 0 --- gone
	EOF
	expect_rows -n -t 30 '{' session:previous '}' '{}' <<-EOF
		100 50.0000 +0 same
		80 40.0000 +++ new
		20 10.0000 -75.0000 less
	EOF
	expect_error 'do not pair up' opreport -l '{' session:previous '}'
	expect_error 'differential' opreport -c '{}' '{}'
}

test_call_graph_counts_recursion_once() {
	recursion
	expect_rows -cn -i walk <<-EOF
		--
		  8 50.0000 p walk
		  8 50.0000 p main
		2 100.000 p walk
		  8 47.0588 p walk
		  7 41.1765 p leaf
		  2 11.7647 p walk [self]
		--
	EOF
	expect_rows --inclusive <<-EOF
		samples % inclusive incl. % image name symbol name
		0 0 9 90.0000 p main
		2 20.0000 9 90.0000 p walk
		7 70.0000 8 80.0000 p leaf
		1 10.0000 1 10.0000 kallsyms fault
	EOF
}

test_folded_and_trees() {
	recursion
	expect_rows --format=folded <<-EOF
		p;main;walk;walk 2
		p;main;walk;walk;walk;leaf 6
		p;main;leaf;fault_[k] 1
		p;[truncated];walk;leaf 1
	EOF
	expect_rows -n --top-down -t 50 <<-EOF
		10 100.000 0 0 p (application)
		9 90.0000 0 0 p main
		8 80.0000 0 0 p walk
		8 80.0000 2 20.0000 p walk
		6 60.0000 0 0 p walk
		6 60.0000 6 60.0000 p leaf
	EOF
	expect_match '^6 .* p {34}leaf$' stdout
	expect_rows -n --bottom-up -t 65 <<-EOF
		7 70.0000 p leaf
		7 70.0000 p walk
	EOF
}

test_samples_without_stacks_do_not_pass_for_roots() {
	session current <<<'cycles - - 1 1 /p /p:leaf'
	expect_error 'operf -g' opreport --top-down
	session current stacks <<<'cycles - - 2 2 /p /p:main /p:leaf'
	expect_rows --format=folded <<-EOF
		p;main;leaf 2
		p;[truncated];leaf 1
	EOF
}

test_names_stay_text() {
	session current stacks <<<$'cycles - - 1 1 /a;b /a;b:x;y /a;b:\e[2J\xff'
	expect_rows --format=folded <<<$'a:b;x:y;?[2J\xff 1'
	expect_rows -ln <<<$'1 100.000 ?[2J\xff'
	session other <<<$'cycles - - 1 1 /p /\e[2J:+0'
	expect_status 0 opreport -l session:other
	expect_match '^warning: /\?\[2J ' stderr
}

test_a_damaged_file_is_named_and_the_rest_reported() {
	two_programs
	truncate -s 30 oprofile_data/samples/current/00000001/*-c.samples
	expect_status 0 opreport -ln
	expect_match '-c.samples is damaged or cut short; 35 samples' stderr
	expect_match '^50 +76.9231 .* work$' stdout
	expect_status 0 opreport --stats
	expect_match '^35 +35.0000 +damaged on disk$' stdout
	expect_match '^100 +100.000 +total$' stdout
}

test_errors_name_the_remedy() {
	expect_error 'no samples.*does not exist' opreport --session-dir=.
	expect_match 'operf COMMAND' stderr
	session current </dev/null
	expect_error 'no samples in' opreport -l
	two_programs
	expect_error 'opreport --help' opreport --bogus
	expect_error 'sort key' opreport -s bogus
	expect_error 'percentage' opreport -t 1,5
	expect_error 'does not go with' opreport -cd
	expect_error 'cannot write /dev/full' opreport -o /dev/full
	echo kept >out
	expect_error 'match' opreport -o out image:none
	expect_equal "$(cat out)" kept
	expect_clean opreport -l -o out
	expect_match ' work$' out
}

test_thousands_of_threads_and_symbols() {
	awk 'BEGIN { for (i = 0; i < 20000; i++)
		print "cycles", i % 2000, "-", 1, 1, "/p", "/p:main", "/p:f" i }' |
		session current stacks
	expect_equal "$(total -m tgid)" 20000
	expect_equal "$(opreport --format=folded | awk '{ n += $2 } END { print n }')" 20000
	expect_equal "$(opreport -n | awk '{ print NF }')" 4001
}

test_symbol_filters_keep_shares_true() {
	recursion
	expect_rows -n --inclusive -i main,walk <<-EOF
		0 0 9 90.0000 p main
		2 20.0000 9 90.0000 p walk
	EOF
	expect_rows -n --inclusive -e leaf -t 50 <<-EOF
		0 0 9 90.0000 p main
		2 20.0000 9 90.0000 p walk
	EOF
	expect_rows -cn% -i main <<-EOF
		--
		0 0 p main
		  8 80.0000 p walk
		  1 10.0000 p leaf
		  0 0 p main [self]
		--
	EOF
	expect_clean opreport -n --cgroups -i walk
	expect_match '^ +2 100.000 /$' stdout
	expect_clean opreport --stats -i walk
	expect_match ' 0 of 2 selected' stdout
}

test_paths_with_glob_characters() {
	mkdir 'd[1]'
	cd 'd[1]'
	touch 'p[1]'
	session current <<-EOF
		cycles - - 1 1 $PWD/p[1] $PWD/p[1]:f
		cycles - - 2 2 $PWD/p1 $PWD/p1:f
		cycles - - 4 4 $OLDPWD/d1/p1 $OLDPWD/d1/p1:f
		cycles - - 8 8 /gone/q[1] /gone/q[1]:f
	EOF
	expect_equal "$(total 'p[1]')" 1
	expect_equal "$(total './p*')" 3
	expect_equal "$(total image-exclude:./p1)" 13
	expect_equal "$(total 'q[1]')" 8
	expect_equal "$(total '/gone/q[1]')" 8
}

test_differential_pairs_events_by_name() {
	need_sampling
	build spin
	operf -e page-faults:1,cpu-clock:500000 ./spin 50
	operf -e cpu-clock:500000,page-faults:1 ./spin 50
	expect_clean opreport -n lib-image:./spin '{' session:previous '}' '{}'
	# The hottest function has nearly all of the time in both runs.
	expect_true "$(awk 'NR == 1 { print $3 }' stdout) ^ 2 < 20 ^ 2"
	operf -e cpu-clock:500000,minor-faults:1 ./spin 50
	expect_error 'different columns for the event minor-faults' \
		opreport '{' session:previous '}' '{}'
}

test_live_needs_stacks_for_inclusive() {
	need_sampling
	build spin
	background operf ./spin 20000
	wait_until is_sampled spin
	at_exit kill $!
	expect_error 'needs whole stacks' opreport --live --inclusive
}

run_tests
