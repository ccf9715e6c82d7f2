/* A stand-in for NI's driver that behaves like an NI 9234. Channel k sees a 100 Hz tone of
 * 0.1 * (k + 1) V, on top of a decaying bias if it is an IEPE input. Reads never wait. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

int stub_unplugged, stub_next_read_error, stub_open_tasks, stub_start_error;
int stub_powered, stub_dc_coupled, stub_single_ended; /* one bit for each channel */

static struct {
    int channels, running, failed;
    double units_per_volt[4], rate;
    uint64_t sample;
} task;
static const char *message = "";

static int fail(int code, const char *text) {
    message = text;
    return code;
}

static int add_channel(const char *name, double units_per_volt, double max) {
    if (stub_unplugged || strncmp(name, "cDAQ1Mod1/ai", 12))
        return fail(-200220, "Device identifier is invalid.\n\nStatus Code: -200220");
    if (fabs(max / units_per_volt - 5) > 1e-9) return fail(-200077, "Unsupported range.");
    task.units_per_volt[task.channels++] = units_per_volt;
    return 0;
}

int DAQmxCreateTask(const char *name, void **handle) {
    memset(&task, 0, sizeof task);
    *handle = &task;
    stub_open_tasks++;
    stub_powered = stub_dc_coupled = stub_single_ended = 0;
    return 0;
}

int DAQmxCreateAIAccelChan(void *handle, const char *name, const char *alias, int terminal,
                           double min, double max, int units, double sensitivity,
                           int sensitivity_units, int source, double amperes, const char *scale) {
    if (amperes != 0.002 || units != 10186 || sensitivity_units != 12509 || source != 10200)
        return fail(-200077, "Requested value is not a supported value for this property.");
    stub_powered |= 1 << task.channels;
    return add_channel(name, 1000 / sensitivity, max);
}

int DAQmxCreateAIVoltageChan(void *handle, const char *name, const char *alias, int terminal,
                             double min, double max, int units, const char *scale) {
    stub_single_ended |= (terminal == 10083) << task.channels;
    return add_channel(name, 1, max);
}

int DAQmxSetChanAttribute(void *handle, const char *name, int attribute, int value) {
    if (attribute != 0x64 /* coupling */) return fail(-200197, "No attribute.");
    stub_dc_coupled |= (value == 10050) << (name[strlen(name) - 1] - '0');
    return 0;
}

int DAQmxGetChanAttribute(void *handle, const char *name, int attribute, char *text, unsigned size) {
    if (size == 0) return 16;
    snprintf(text, size, "%s", name);
    return 0;
}

int DAQmxCfgSampClkTiming(void *handle, const char *source, double rate, int edge, int mode,
                          uint64_t buffer) {
    if (rate > 51200 || mode != 10123 /* continuous */) return fail(-200077, "Unsupported timing.");
    task.rate = 51200 / fmin(31, floor(51200 / rate));
    return 0;
}

int DAQmxStartTask(void *handle) {
    if (stub_start_error) return fail(stub_start_error, "The task cannot start.");
    task.running = 1;
    return 0;
}

int DAQmxStopTask(void *handle) {
    task.running = task.failed = 0;
    return 0;
}

int DAQmxClearTask(void *handle) {
    stub_open_tasks--;
    return stub_unplugged ? fail(-88705, "The device is not present.") : 0;
}

int DAQmxReadAnalogF64(void *handle, int count, double timeout, int interleaved, double *out,
                       unsigned size, int *read, void *reserved) {
    *read = 0;
    if (stub_next_read_error) task.failed = stub_next_read_error, stub_next_read_error = 0;
    if (stub_unplugged) return fail(-88709, "The device was removed.");
    if (task.failed) return fail(task.failed, "The read failed.");
    if (!task.running || interleaved || size < (unsigned)(count * task.channels))
        return fail(-200229, "Bad read.");
    for (int k = 0; k < task.channels; k++) {
        for (int i = 0; i < count; i++) {
            double t = (task.sample + i) / task.rate;
            double bias = (stub_powered >> k & 1) * 5 * exp(-t / 0.7);
            double volts = 0.1 * (k + 1) * sin(2 * M_PI * 100 * t) + bias;
            out[k * count + i] = volts * task.units_per_volt[k];
        }
    }
    task.sample += *read = count;
    return 0;
}

int DAQmxGetExtendedErrorInfo(char *text, unsigned size) {
    snprintf(text, size, "%s", message);
    return 0;
}

int DAQmxGetSystemInfoAttribute(int attribute, uint32_t *value) {
    *value = 25;
    return 0;
}

int DAQmxGetTaskAttribute(void *handle, int attribute, char *text, unsigned size) {
    if (size == 0) return 5;
    snprintf(text, size, "task");
    return 0;
}

int DAQmxGetTimingAttribute(void *handle, int attribute, double *value) {
    *value = task.rate;
    return attribute == 0x1344 /* the sample clock's rate */ ? 0 : fail(-200197, "No attribute.");
}
