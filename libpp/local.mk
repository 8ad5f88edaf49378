noinst_LIBRARIES += libpp/libpp.a
PP_LIBS = libpp/libpp.a libop/libop.a $(BFD_LIBS)
libpp_libpp_a_SOURCES = \
	libpp/image.h

include libpp/symbols/local.mk
