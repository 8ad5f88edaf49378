libpp_libpp_a_SOURCES += \
	libpp/annotate/assembly.c libpp/annotate/assembly.h \
	libpp/annotate/files.c libpp/annotate/files.h \
	libpp/annotate/layout.c libpp/annotate/layout.h \
	libpp/annotate/lines.c libpp/annotate/lines.h \
	libpp/annotate/plan.c \
	libpp/annotate/print.h \
	libpp/annotate/print_assembly.c \
	libpp/annotate/print_source.c \
	libpp/symbols/code/decoder.h \
	libpp/symbols/code/disassemble.c libpp/symbols/code/disassemble.h \
	libpp/symbols/code/objdump.c \
	libpp/symbols/code/objdump_output.c libpp/symbols/code/objdump_output.h \
	libpp/symbols/code/spu.c \
	libpp/symbols/code/opcodes.c \
	libpp/symbols/code/operands.c libpp/symbols/code/operands.h
