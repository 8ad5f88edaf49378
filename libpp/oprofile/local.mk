libpp_libpp_a_SOURCES += \
	libpp/oprofile/abi.c libpp/oprofile/abi.h \
	libpp/oprofile/images.c libpp/oprofile/images.h \
	libpp/oprofile/import.h \
	libpp/oprofile/import_directory.c \
	libpp/oprofile/import_file.c \
	libpp/oprofile/jit.c libpp/oprofile/jit.h \
	libpp/oprofile/load_oprofile.c \
	libpp/oprofile/name.c libpp/oprofile/name.h \
	libpp/oprofile/sample_file.c libpp/oprofile/sample_file.h \
	libpp/oprofile/scan.c libpp/oprofile/scan.h
