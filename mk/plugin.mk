# The Score-P plugins. Each finds the tracker in ../bin from LIBDIR.
LIBDIR  ?= lib
PLUGINS := $(foreach name,nvml_plugin nvml_sampling_plugin nvml_sync_plugin,$(LIBDIR)/lib$(name).so)
# With -z now, no symbol is looked up in the child that becomes the tracker.
PLUGIN_FLAGS := -std=gnu11 -O2 -Wall -Wextra -Wconversion -Wshadow -Werror -shared -fPIC -fvisibility=hidden -Wl,-z,now,-z,defs

.PHONY: plugins bench-plugins lint-c

build: plugins

plugins: $(PLUGINS)

$(PLUGINS): $(LIBDIR)/lib%.so: $(wildcard plugin/*.[ch]) mk/plugin.mk
	@mkdir -p $(@D)
	$(CC) $(PLUGIN_FLAGS) $(CFLAGS) -DPLUGIN=$* -DMODE=$(if $(findstring _sync_,$*),,A)SYNCHRONOUS -o $@ plugin/*.c -ldl -pthread

bench-plugins: tracker
	go test -ldflags '$(LAZY)' -count 1 ./cmd/tracker -run '^$$' -benchtime 1x -bench SyncEvent

lint-c:
	cppcheck --quiet --error-exitcode=1 --enable=warning,style,performance,portability --std=c11 --library=gnu,posix \
		-DPLUGIN=nvml_plugin -DMODE=ASYNCHRONOUS plugin
