/* The floor for the cost of an event: prints the nanoseconds that one call of NVML takes.
 *
 *   direct power_usage|mem_used CALLS */
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double nanoseconds(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec * 1e9 + (double)t.tv_nsec;
}

int main(int argc, char **argv) {
    nvmlDevice_t gpu;
    if (argc != 3 || nvmlInit_v2() || nvmlDeviceGetHandleByIndex_v2(0, &gpu)) return 1;
    int power = !strcmp(argv[1], "power_usage"), calls = atoi(argv[2]);
    double began = nanoseconds();
    for (int n = 0; n < calls; n++) {
        unsigned int milliwatts;
        nvmlMemory_t memory;
        if (power ? nvmlDeviceGetPowerUsage(gpu, &milliwatts) : nvmlDeviceGetMemoryInfo(gpu, &memory)) return 1;
    }
    printf("%f\n", (nanoseconds() - began) / calls);
    return 0;
}
