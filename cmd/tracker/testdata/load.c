// Takes of the host what its arguments say, in pairs and in their order:
//   cpu MS, sleep MS, hold MIB, fork COUNT, grow SECONDS (a page in each), say 0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void hold(size_t bytes) {
	volatile char *memory = malloc(bytes);
	for (size_t i = 0; i < bytes; i += 1024) memory[i] = 1;
}

int main(int argc, char **argv) {
	for (int i = 1; i + 1 < argc; i += 2) {
		const char *verb = argv[i];
		long n = atol(argv[i + 1]);
		if (!strcmp(verb, "cpu"))
			for (clock_t end = clock() + n * (CLOCKS_PER_SEC / 1000); clock() < end;) {
			}
		if (!strcmp(verb, "sleep")) usleep(1000 * n);
		if (!strcmp(verb, "hold")) hold(n << 20);
		if (!strcmp(verb, "fork"))
			while (n-- > 0 && fork() > 0) {
			}
		if (!strcmp(verb, "grow"))
			for (; n > 0; n--, sleep(1)) hold(4096);
		if (!strcmp(verb, "say") && write(1, "up\n", 3) < 0) return 1;
	}
}
