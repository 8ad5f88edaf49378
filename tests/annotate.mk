SCENARIOS += tests/scenario/opannotate.sh
