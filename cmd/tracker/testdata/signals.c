// Prints the number of each signal that it gets, until its input ends.
// With an argument, it first leaves its process group.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void tell(int sig) {
	char line[] = {'<', '0' + sig / 10, '0' + sig % 10, '>', '\n'};
	if (write(1, line, sizeof line) < 0) _exit(1);
}

int main(int argc, char **argv) {
	(void)argv;
	if (argc > 1) setpgid(0, 0);
	struct sigaction action = {.sa_handler = tell, .sa_flags = SA_RESTART};
	for (int sig = 1; sig < NSIG; sig++) sigaction(sig, &action, 0);
	puts("up");
	fflush(stdout);
	while (getchar() != EOF) {
	}
}
