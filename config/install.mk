# make install     installs under PREFIX (/usr/local), itself under DESTDIR if that is set
# make uninstall   removes what that installed
# make dist        packs the last commit as $(BUILD)/yoke-$(VERSION).tar.gz
# make deb         builds a Debian package of that, in $(BUILD)
# make site        builds the manual with MkDocs, in $(BUILD)/site
.PHONY: deb site dist install uninstall

PREFIX ?= /usr/local
installed = $(DESTDIR)$(PREFIX)

BENCH_DRIVER := $(BUILD)/examples/yoke-bench
all: $(if $(filter yes,$(PETSC_REAL_DOUBLE)),$(if $(wildcard examples/bench),$(BENCH_DRIVER)))

# sudo hides nvcc and PETSC_DIR, so building again there would replace the library with a different one.
install: $(if $(and $(SUDO_USER),$(wildcard $(BUILD)/libyoke.so)),,all)
	install -D -m 755 -t "$(installed)/bin" config/yoke-run config/yoke-compare
	[ ! -e $(BENCH_DRIVER) ] || install -D -m 755 -t "$(installed)/lib/yoke" $(BENCH_DRIVER)
	install -D -m 644 -t "$(installed)/lib/cmake/Yoke" config/YokeConfig.cmake
	sed 's/@VERSION@/$(VERSION)/' config/YokeConfigVersion.cmake.in >"$(installed)/lib/cmake/Yoke/YokeConfigVersion.cmake"
	[ ! -e $(BUILD)/yoke-plan ] || install -m 755 -t "$(installed)/bin" $(BUILD)/yoke-plan
	install -D -m 644 -t "$(installed)/include" include/*.h
	install -D -m 755 -t "$(installed)/lib" $(BUILD)/libyoke.so
	install -D -m 644 -t "$(installed)/lib/pkgconfig" $(BUILD)/yoke.pc
	install -D -m 644 -t "$(installed)/share/doc/yoke" README.md CHANGELOG.md LICENSE
	install -D -m 644 -t "$(installed)/share/doc/yoke/docs" $(wildcard docs/*.md docs/*.svg docs/*.png docs/*.csv)

uninstall:
	rm -f $(foreach file,bin/yoke-run bin/yoke-compare bin/yoke-plan $(wildcard include/*.h) lib/libyoke.so lib/pkgconfig/yoke.pc,"$(installed)/$(file)")
	rm -rf $(foreach folder,share/doc/yoke lib/yoke lib/cmake/Yoke,"$(installed)/$(folder)")

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=yoke-$(VERSION)/ -o $(BUILD)/yoke-$(VERSION).tar.gz HEAD

deb: dist
	rm -rf $(BUILD)/yoke-$(VERSION)
	tar -xzf $(BUILD)/yoke-$(VERSION).tar.gz -C $(BUILD)
	cp -r packaging/debian $(BUILD)/yoke-$(VERSION)
	cd $(BUILD)/yoke-$(VERSION) && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign

# The pages keep their places, so that their links hold.
site:
	rm -rf $(BUILD)/pages
	mkdir -p $(BUILD)/pages
	cp -r --parents *.md LICENSE CITATION.cff docs examples include packaging tests/files $(BUILD)/pages
	python3 docs/manual_pages.py $(BUILD)/pages >$(BUILD)/mkdocs.yml
	mkdocs build --strict --quiet --config-file $(BUILD)/mkdocs.yml
	@echo "The manual is $(BUILD)/site/index.html"
