SCENARIOS += tests/scenario/html.sh tests/browser/pages.sh
EXTRA_DIST += tests/browser eslint.config.js package.json package-lock.json \
	libpp/viewer/tsconfig.json
