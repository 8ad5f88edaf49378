/*
 * The recording commands. They are one program, which goes by the name that it
 * is called by, so that a board needs one copy of the collector and of libc.
 */
#ifndef OP_COMMANDS_H
#define OP_COMMANDS_H

/* utils/local.mk makes a link for each. */
#define OP_COMMANDS(X) X(ocount) X(opcontrol) X(operf) X(ophelp) X(oprofiled)

/** NAME_main() is that command's main(). */
#define OP_DECLARE_MAIN(name) int name##_main(int argc, char **argv);
OP_COMMANDS(OP_DECLARE_MAIN)

#endif
