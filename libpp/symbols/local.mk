libpp_libpp_a_SOURCES += libpp/symbols/resolve.h
