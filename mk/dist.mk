# PREFIX, DESTDIR, TARGETS and SYSROOTS reach the scripts through the
# environment, where spaces need no quoting. docs/install.md describes them.

.PHONY: install uninstall dist test-packaging lint-shell

install: build
	@packaging/install.sh install

uninstall:
	@packaging/install.sh uninstall

# The commands built for this machine write every archive's man pages and completions.
dist: build
	@VERSION='$(VERSION)' STAMP='$(STAMP)' LAZY='$(LAZY)' packaging/dist.sh

# Needs all that make dist can build, qemu-user and man.
test-packaging:
	packaging/test.sh

lint-shell: build
	shellcheck .ci/run packaging/*.sh
	bin/tracker --generate bash | shellcheck -
	bin/reader --generate bash | shellcheck -
