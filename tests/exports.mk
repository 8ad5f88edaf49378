SCENARIOS += tests/scenario/xml.sh tests/scenario/opgprof.sh \
	tests/scenario/oparchive.sh
