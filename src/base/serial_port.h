// serial_port.h: sets a serial port to pass bytes as they are, and puts it back afterwards.
#pragma once

#include "base/error.h"

struct port_settings;

// Whether the path is a serial port or a pseudoterminal, or names one that is not plugged in.
bool is_serial_port(const char *path);

// A `baud` of 0 keeps the port's speed. Gives the settings that it had, or NULL.
struct port_settings *port_make_raw(int fd, uint32_t baud, struct error *err);
// The settings may be NULL, and are not to be used afterwards.
void port_restore(struct port_settings *settings);
// For a process that is about to die. A signal handler may call it, and exit does.
void ports_restore_all(void);
