libpp_libpp_a_SOURCES += \
	libpp/symbols/binary.c \
	libpp/symbols/binary.h \
	libpp/symbols/candidates.c \
	libpp/symbols/candidates.h \
	libpp/symbols/demangle.c \
	libpp/symbols/demangle.h \
	libpp/symbols/dwarf.c \
	libpp/symbols/dwarf.h \
	libpp/symbols/functions.c \
	libpp/symbols/locate.c \
	libpp/symbols/locate.h \
	libpp/symbols/lookup.c \
	libpp/symbols/lookup.h \
	libpp/symbols/resolve.c \
	libpp/symbols/resolve.h \
	libpp/symbols/shorten.c \
	libpp/symbols/sized.c \
	libpp/symbols/sources.c \
	libpp/symbols/symtab.c \
	libpp/symbols/symtab.h \
	libpp/symbols/target.h \
	libpp/symbols/workers.c \
	libpp/symbols/workers.h
