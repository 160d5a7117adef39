# make install     installs under PREFIX (/usr/local), itself under DESTDIR if that is set
# make uninstall   removes what that installed
# make dist        packs the last commit as $(BUILD)/yoke-$(VERSION).tar.gz
.PHONY: dist install uninstall

PREFIX ?= /usr/local
installed = $(DESTDIR)$(PREFIX)

# sudo hides nvcc and PETSC_DIR, so building again there would replace the library with a different one.
install: $(if $(and $(SUDO_USER),$(wildcard $(BUILD)/libyoke.so)),,all)
	install -D -m 755 -t "$(installed)/bin" config/yoke-run
	[ ! -e $(BUILD)/yoke-plan ] || install -m 755 -t "$(installed)/bin" $(BUILD)/yoke-plan
	install -D -m 644 -t "$(installed)/include" include/*.h
	install -D -m 755 -t "$(installed)/lib" $(BUILD)/libyoke.so
	install -D -m 644 -t "$(installed)/lib/pkgconfig" $(BUILD)/yoke.pc
	install -D -m 644 -t "$(installed)/share/doc/yoke" README.md LICENSE
	install -D -m 644 -t "$(installed)/share/doc/yoke/docs" docs/*

uninstall:
	rm -f $(foreach file,bin/yoke-run bin/yoke-plan $(wildcard include/*.h) lib/libyoke.so lib/pkgconfig/yoke.pc,"$(installed)/$(file)")
	rm -rf "$(installed)/share/doc/yoke"

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=yoke-$(VERSION)/ -o $(BUILD)/yoke-$(VERSION).tar.gz HEAD
