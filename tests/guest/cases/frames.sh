# shellcheck shell=dash
# Awkward frames in a stripped program that loads the C library.
one_cpu
operf -g -e cpu-clock frames_stripped 4000000 signal siginfo alloca thread plt
