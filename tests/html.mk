SCENARIOS += tests/scenario/html.sh tests/browser/pages.sh
EXTRA_DIST += tests/browser eslint.config.mjs package.json package-lock.json \
	libpp/viewer/tsconfig.json
